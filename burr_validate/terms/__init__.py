"""Symbolic values and their algebra."""
