"""The errors for a wrong command line or configuration, and for a file that it names."""


class UsageError(Exception):
    """The command line or the configuration is wrong. The message says how."""


class UnusableSource(ValueError):
    """A contract, a snapshot or a store of saved runs cannot be read. The graph is not at fault."""
