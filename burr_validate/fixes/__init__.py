"""Edits to the user's source that mend problems."""
