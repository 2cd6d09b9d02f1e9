import shutil
import sys
from html.parser import HTMLParser

import pytest
from IPython.core.interactiveshell import InteractiveShell

CELL = """
from burr.core import action
from burr_validate import ApplicationBuilder, check

@action(reads=["<b>x</b>"], writes=[])
def reply(state):
    return print(state["<b>x</b>"]) or state

check(ApplicationBuilder().with_actions(reply).with_entrypoint("reply"))
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def shown(tmp_path, monkeypatch):
    """What a notebook gets for the cell's value, by its type."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance()
    yield lambda: shell.display_formatter.format(shell.run_cell(CELL, store_history=True).result)[0]
    InteractiveShell.clear_instance()


def test_a_report_is_a_table_that_names_the_cell_and_keeps_names_as_text(shown):
    page = Page(shown()["text/html"])

    assert page.tags.count("tr") == 2 and ("img" in page.tags) == bool(shutil.which("dot"))
    assert "Cell In[1]:" in page.text and "`<b>x</b>`" in page.text


def test_without_graphviz_there_is_only_the_table(shown, monkeypatch):
    monkeypatch.setenv("PATH", "")

    page = Page(shown()["text/html"])

    assert "table" in page.tags and "img" not in page.tags
