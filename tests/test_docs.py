"""The docs' Python blocks run, and their links lead somewhere."""

import re
import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from pytest_examples import find_examples

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/*/*.md")]
BLOCKS = list(find_examples(*PAGES))


def prose_of(page):
    return re.sub(r"^ *(```+).*?^ *\1", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ +(.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"(?:\]\(|^\[[^\]]+\]: +|src=\")([^\s)\"]+)", prose, flags=re.MULTILINE):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists():
            yield link
        elif url.fragment and target.suffix == ".md" and url.fragment not in anchors_of(target):
            yield link


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: f"{block.path.name}:{block.start_line}")
def test_python_block_runs(block, eval_example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if re.search(r"\binstall\(\)", block.source):  # It would change Burr for every later test.
        (tmp_path / "block.py").write_text(block.source, "utf-8")
        subprocess.run([sys.executable, "block.py"], check=True)
        return
    try:
        eval_example.run(block)
    except Exception as error:
        # pytest-examples makes up a traceback on which pytest's own report crashes.
        lines = [line for _, line in traceback.walk_tb(error.__traceback__)]
        failure = f"{type(error).__name__}: {error} (by way of lines {lines[1:]})"
    else:
        return
    pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_python_block_is_found(page):
    fences = re.findall(r"^ *```+ *py", page.read_text("utf-8"), flags=re.MULTILINE)

    assert len(fences) == sum(block.path == page for block in BLOCKS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_would_be_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `A` title\n[a](#a-title) [b](page.md#gone) [c](gone.md) `x[0](y)`\n")

    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]
