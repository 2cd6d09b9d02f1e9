"""Each way to name a key or a step is found: a rename is made, and the app runs as it did."""

import re
from pathlib import Path

import pytest

from burr_validate.fixes.renaming import RenameRefused, renamed
from tests.apps.pages import read_page
from tests.uses.renaming import NEW, renames, summary_of

APPS = [app for page in sorted(Path(__file__).parent.glob("*/*.md")) for app in read_page(page)]


def outcome(app):
    with app.imported() as module:
        return repr(module.main()), getattr(module, "REFUSED", set())


@pytest.mark.parametrize("app", APPS, ids=lambda app: app.id)
def test_each_name_is_renamed(app):
    before, refused = outcome(app)
    found = list(renames(app))

    reasons = {use.name: str(it) for use, it in found if isinstance(it, RenameRefused)}
    assert reasons.keys() == refused, reasons
    assert len(found) > len(refused)
    for use, changed in (each for each in found if each[0].name not in refused):
        assert outcome(changed)[0].replace(NEW, use.name) == before, use.name
        lines = [line for block in changed.blocks.values() for line in block.source.split("\n")]
        left = [line for line in lines if re.search(rf"\b{use.name}\b(?!.*# stays)", line)]
        assert left == [], use.name


@pytest.mark.parametrize(
    "new_name, reason",
    [
        ("size", "the app has a key of that name"),
        ("done", "the app has a step of that name"),
        ("two words", "written as a Python name"),
        ("class", "written as a Python name"),
        ("len", "Python's built-in"),
        ('a"b', "a name starts with a letter"),
        ("a__gt", "single underscores"),
        ("", "a name starts with a letter"),
    ],
)
def test_a_new_name_that_would_not_work_is_refused(new_name, reason):
    summary = summary_of(APPS[0])
    use = next(use for use in summary.uses.found if use.name == "tries")

    with pytest.raises(RenameRefused, match=reason):
        renamed([summary], use, new_name)


def test_another_app_with_the_same_key_is_left_alone():
    one, other = summary_of(APPS[0]), summary_of(APPS[0])
    use = next(use for use in one.uses.found if use.name == "tries")

    assert {edit.span.file for edit in renamed([other, one], use, NEW)} == {use.span.file}
