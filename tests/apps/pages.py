"""Reads and imports the apps in the Markdown pages. docs/contributing/testing.md has the format."""

import importlib.util
import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.apps.markers import SEVERITIES, markers_in

FOLDER = Path(__file__).parent
MAIN = "app"
_OPENING = re.compile(r"(`{3,})python(?: (\w+)\.py)?")


class Block(NamedTuple):
    """The source of one module. `line` is where it starts in the page."""

    line: int
    source: str

    @property
    def padded(self):
        """The source, with each line at the number that it has in the page."""
        return "\n" * (self.line - 1) + self.source


class App(NamedTuple):
    page: Path
    line: int
    name: str
    blocks: dict[str, Block]

    @property
    def framework(self):
        return self.page.parent.name

    @property
    def id(self):
        return f"{self.framework}/{self.page.stem}/{self.name.replace(' ', '_')}"

    @property
    def markers(self):
        return [
            marker
            for block in self.blocks.values()
            for marker in markers_in(block.source, self.page, block.line)
        ]

    @property
    def problems(self):
        """The markers of errors and warnings."""
        return [marker for marker in self.markers if marker.kind in SEVERITIES]

    @contextmanager
    def imported(self, main=MAIN):
        """Gives the main module. Check the app inside the block, while its files exist.

        Apps that are open at the same time each need a name of their own in `main`.
        """
        blocks = {main if name == MAIN else name: block for name, block in self.blocks.items()}
        hidden = {name: sys.modules.pop(name) for name in blocks if name in sys.modules}
        with tempfile.TemporaryDirectory() as folder:
            try:
                for name, block in blocks.items():
                    file = Path(folder, f"{name}.py")
                    file.write_text(block.padded, "utf-8")
                    spec = importlib.util.spec_from_file_location(name, file)
                    sys.modules[name] = module = importlib.util.module_from_spec(spec)
                    exec(compile(block.padded, str(file), "exec", dont_inherit=True), vars(module))
                yield sys.modules[main]
            finally:
                for name in blocks:
                    sys.modules.pop(name, None)
                sys.modules.update(hidden)


def read_page(page):
    """The apps of one page. A slip that would hide an app or a block is an error."""
    apps = {}
    lines = enumerate(page.read_text("utf-8-sig").splitlines(), 1)
    app = None
    for number, text in lines:
        if text.startswith("## "):
            app = App(page, number, text[3:].strip(), {})
            if apps.setdefault(app.id, app) is not app:
                raise ValueError(f"{page}:{number}: another app is called {app.name!r}")
        elif text.startswith("```"):
            opening = _OPENING.fullmatch(text.rstrip())
            if not opening or app is None:
                raise ValueError(f"{page}:{number}: expected a python block under a `##` heading")
            fence, module = opening.groups(MAIN)
            if module in app.blocks:
                raise ValueError(f"{page}:{number}: {app.name!r} has two blocks for {module}.py")
            app.blocks[module] = Block(number + 1, _up_to(fence, lines, f"{page}:{number}"))
    for app in apps.values():
        if MAIN not in app.blocks:
            raise ValueError(f"{page}:{app.line}: {app.name!r} has no main block")
    return list(apps.values())


def _up_to(fence, lines, place):
    source = ""
    for _, text in lines:
        if text.rstrip() == fence:
            return source
        source += text + "\n"
    raise ValueError(f"{place}: the block is never closed")


def all_apps(framework="*"):
    return [app for page in sorted(FOLDER.glob(f"{framework}/*.md")) for app in read_page(page)]


def apps_with_builder(framework="*"):
    """The apps that make a fresh graph with `builder()`, and state all their `OPTIONS`."""
    return [
        app
        for app in all_apps(framework)
        if all(f"\ndef {each}" in app.blocks[MAIN].source for each in ("builder(", "demonstrate()"))
    ]


def find_app(page, name):
    for app in read_page(FOLDER / page):
        if app.name == name:
            return app
    raise LookupError(f"{page} has no app called {name!r}")
