"""A project's small files of settings: pyproject.toml, langgraph.json and .env."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from burr_validate.project.layout import shown
from burr_validate.support import documents
from burr_validate.support.errors import UsageError


def read_document(file: Path, parse: Callable[[str], Any]) -> Any:
    """A small file of text that a user wrote, parsed."""
    try:
        return documents.read_document(file, lambda raw: parse(raw.decode("utf-8-sig")))
    except documents.UnreadableDocument as cause:
        raise UsageError(f"{shown(file)} cannot be read: {cause}") from None
