"""Checks a set of targets: jobs, their processes, and what is done with their results."""
