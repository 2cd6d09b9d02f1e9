"""Renames each key and step of an app, and compares real runs from before and after."""

import copy
import inspect
import logging
import re
from contextlib import suppress
from pathlib import Path

from burr_validate.diagnostics.uses import Namespace
from burr_validate.engine.checking import Surroundings, check_app
from burr_validate.fixes.renaming import RenameRefused, renamed
from burr_validate.project.project import Project
from tests.apps.pages import FOLDER, Block

NEW = "renamed_name"


def with_kit(app):
    """The app with a copy of its kit, so that a rename can edit the wiring in it."""
    kit = f"tests.apps.{app.framework}_kit"
    source = (FOLDER / f"{app.framework}_kit.py").read_text()
    source += f"from {kit} import allm, llm\n" * (app.framework == "burr")
    own = {
        name: Block(each.line, each.source.replace(kit, "kit")) for name, each in app.blocks.items()
    }
    return app._replace(blocks={"kit": Block(1, source), **own})


def summary_of(app):
    with app.imported() as module:
        files = sorted(Path(module.__file__).parent.glob("*.py"))
        around = Surroundings(Project(), files, wants_uses=True)
        return check_app(_graph(module), {}, surroundings=around)[0]


def _graph(module):
    return module.builder() if inspect.isfunction(vars(module).get("builder")) else module.graph


def edited(app, edits):
    blocks = {}
    for name, block in app.blocks.items():
        lines = block.padded.split("\n")
        for span, text in sorted(edits, reverse=True):
            if Path(span.file).stem == name:
                before = lines[span.line - 1][: span.column - 1]
                after = lines[span.end_line - 1][span.end_column - 1 :]
                lines[span.line - 1 : span.end_line] = [before + text + after]
        blocks[name] = Block(block.line, "\n".join(lines[block.line - 1 :]))
    return app._replace(blocks=blocks)


def renames(app):
    """Each name, with the app after its rename, or with the refusal."""
    summary = summary_of(app)
    for use in {use[:2]: use for use in summary.uses.found}.values():
        try:
            yield use, edited(app, renamed([summary], use, NEW))
        except RenameRefused as refusal:
            yield use, refusal


def _burr_runs(module, halts):
    from tests.apps.burr_runs import ANSWERS, explore

    builder = _graph(module)
    answers, inputs = getattr(module, "ANSWERS", ANSWERS), getattr(module, "INPUTS", {})
    runs = explore(builder, halts, answers, inputs)
    return [(run.path, run.state, type(run.error).__name__) for run in runs]


def _langgraph_runs(module, script, key_of):
    """`script` has the calls of the app's own demonstration. An empty one is filled."""
    from tests.apps.langgraph_runs import Runs

    runs, outcomes = Runs(_graph(module)), []

    def logged(name):
        method = getattr(runs, name)

        def call(*given, **state):
            script.extend([(name, given, _copy(state))] * is_first)
            try:
                result = method(*given, **state)
            except Exception as error:
                outcomes.append(([], {}, type(error).__name__))
                raise
            outcomes.append(([], _copy(result) if isinstance(result, dict) else {}, ""))
            return result

        return call

    is_first = not script
    vars(runs).update({name: logged(name) for name in ("run", "arun", "resume")})
    if is_first:
        module.demonstrate(runs)
    for name, given, state in [] if is_first else script:
        with suppress(Exception):
            getattr(runs, name)(
                *given, **{key_of(key): value for key, value in _copy(state).items()}
            )
    return outcomes


def _copy(state):
    with suppress(Exception):
        return copy.deepcopy(state)
    return dict(state)


def _text(outcomes, old):
    """The runs, with the old and the new name made alike wherever they are not keys or steps."""

    def plain(value):
        text = re.sub(r"0x[0-9a-f]+|[0-9a-f-]{32,}|id='\d+'", "", repr(value))
        return sorted(re.findall(r"\w+", text.replace(NEW, old)))

    return [
        (path, {key: plain(it) for key, it in state.items()}, end) for path, state, end in outcomes
    ]


class Original:
    """What an app does before any rename."""

    def __init__(self, app):
        self._app, self._script = app, []
        self.runs = self._runs(app, lambda key: key, lambda step: step)
        self.is_repeatable = not self.differences(("", None), app)

    def _runs(self, app, key_of, step_of):
        silenced = logging.root.manager.disable
        logging.disable(logging.CRITICAL)
        try:
            with app.imported() as module:
                if app.framework == "langgraph":
                    return _langgraph_runs(module, self._script, key_of)
                halts = getattr(module, "OPTIONS", {}).get("halt_after") or ()
                return _burr_runs(module, [step_of(each) for each in halts])
        finally:
            logging.disable(silenced)

    def differences(self, use, changed):
        """Empty if the changed app does just what the original does, under the new name."""

        def named(namespace):
            return lambda name: NEW if (name, namespace) == use[:2] else name

        key_of, step_of = named(Namespace.KEY), named(Namespace.STEP)
        expected = [
            ([*map(step_of, path)], {key_of(key): value for key, value in state.items()}, error)
            for path, state, error in self.runs
        ]
        found = self._runs(changed, key_of, step_of)
        pairs = zip(_text(expected, use[0]), _text(found, use[0]))
        return [pair for pair in pairs if pair[0] != pair[1]] + [len(found)] * (
            len(found) != len(expected)
        )
