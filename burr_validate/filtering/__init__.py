"""Leaves out the problems that a team has set aside: by file, or in a baseline."""
