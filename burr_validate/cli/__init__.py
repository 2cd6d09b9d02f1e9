"""The `burr-validate` command."""
