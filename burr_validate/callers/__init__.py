"""Reads the code that calls an app, without running it."""
