"""Keeps the code that a child loads from changing or sending anything."""
