"""Runs a Python function on terms, to learn what it does to state."""
