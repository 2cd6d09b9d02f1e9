"""The error for a wrong command line or configuration."""


class UsageError(Exception):
    """The command line or the configuration is wrong. The message says how."""
