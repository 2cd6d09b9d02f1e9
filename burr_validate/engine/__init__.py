"""Turns one live app into its summary."""
