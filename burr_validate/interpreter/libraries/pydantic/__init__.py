"""All that the interpreter knows of pydantic."""
