"""Finds and parses source, once for each version of a file."""
