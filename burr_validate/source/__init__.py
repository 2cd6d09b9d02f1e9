"""Reads what a Python function does to state, by running it on terms instead of values."""
