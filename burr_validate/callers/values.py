"""The recorder still imports this from here."""

from burr_validate.project.values import CallEnd

__all__ = ["CallEnd"]
