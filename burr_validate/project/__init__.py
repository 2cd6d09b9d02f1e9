"""The project's files: their text, syntax, imports and bindings."""
