"""Finds each place in the source that names a key or a step of an app."""
