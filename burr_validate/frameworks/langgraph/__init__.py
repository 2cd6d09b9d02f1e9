"""Reads LangGraph graphs. Nothing imports this package until such a graph is met."""
