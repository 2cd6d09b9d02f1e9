"""The loader's patches are in `loading`."""


def disarm_stores() -> None:
    """Does nothing."""
