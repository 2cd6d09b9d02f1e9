"""Checks a graph against the runs that an earlier version has saved, or could have."""
