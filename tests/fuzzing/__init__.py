"""Random bodies from a wide grammar of Python, checked and then really run."""
