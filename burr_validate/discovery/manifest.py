"""`langgraph.json`, which tells LangGraph's server the graphs to serve and their environment."""

import io
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.project.documents import read_document
from burr_validate.support.errors import UsageError

NAME = "langgraph.json"
_FIELDS = ("graphs", "dependencies", "env")


class Manifest(NamedTuple):
    graphs: dict[str, str]  # The target of each Python graph, by its name.
    roots: list[Path]  # The folders that its local dependencies put on the import path.
    env: dict[str, str]


def manifests_above(file: Path) -> list[Path]:
    """Those in the file's folder and above it, inside its repository. The nearest comes last."""
    found = []
    for folder in file.parents:
        if os.path.isfile(folder / NAME):
            found.append(folder / NAME)
        if os.path.exists(folder / ".git"):
            break
    return found[::-1]


def is_unrelated(file: Path) -> bool:
    """Whether it is JSON that only shares the name, such as a page of a documentation site."""
    try:
        document = read_document(file, json.loads)
    except UsageError:
        return False
    return bool(document) and not (isinstance(document, dict) and document.keys() & _FIELDS)


def read_manifest(file: Path) -> Manifest:
    """Raises UsageError with what is wrong. No message holds a value of `env`."""
    document = read_document(file, json.loads)
    if not isinstance(document, dict) or not isinstance(document.get("graphs"), dict):
        raise UsageError('it has no "graphs" object')
    graphs = {}
    for name, entry in document["graphs"].items():
        text = entry.get("path") if isinstance(entry, dict) else entry
        if not isinstance(text, str):
            text = json.dumps(text)
        if not re.search(r"\.[cm]?[jt]sx?(:|$)", text):  # Else it is a graph of LangGraph.js.
            graphs[name] = text
    listed = document.get("dependencies")
    local = [file.parent / d for d in listed if isinstance(d, str)] if type(listed) is list else []
    folders = [each for root in (file.parent, *local) for each in (root, root / "src")]
    roots = [root.resolve() for root in folders if os.path.isdir(root)]
    return Manifest(graphs, roots, _variables(document.get("env"), file.parent))


def _variables(env: Any, folder: Path) -> dict[str, str]:
    if isinstance(env, str):
        # The file holds keys, so a checkout seldom has it.
        env = read_document(folder / env, _dotenv) if os.path.isfile(folder / env) else {}
    if not isinstance(env, dict | None):
        raise UsageError('its "env" is neither the name of a file nor an object')
    given = {name: value for name, value in (env or {}).items() if value is not None}
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in given.items()}


def _dotenv(text: str) -> dict[str, str | None]:
    from dotenv import dotenv_values

    return dotenv_values(stream=io.StringIO(text, newline=None))
