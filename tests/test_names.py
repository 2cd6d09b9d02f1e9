"""A class name has one meaning in the package."""

import ast
from collections import Counter
from pathlib import Path

import burr_validate


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for file in Path(burr_validate.__file__).parent.rglob("*.py")
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    )

    assert [name for name, count in names.items() if count > 1] == []
