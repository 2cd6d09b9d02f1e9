"""Workflow contracts: reading one from a file, and drafting one from a graph."""
