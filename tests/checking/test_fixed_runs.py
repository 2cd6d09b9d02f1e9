"""Generated apps, with declarations taken out, run the same before and after `--fix`."""

import ast
import contextlib
import random
import re

import pytest

from burr_validate import check
from burr_validate.fixes.applying import by_file, rewrite_of
from tests.differential.burr_keys import INPUTS
from tests.differential.comparison import imported, source_of
from tests.differential.truth import quiet


def with_fewer_declarations(source, rng):
    def thinned(found):
        return f"{found[1]}={[name for name in ast.literal_eval(found[2]) if rng.random() < 0.6]}"

    # Burr's decorator checks the reads of an annotated state, and would refuse most of these.
    source = source.replace("state: State", "state") if rng.random() < 0.8 else source
    return re.sub(r"\b(reads|writes) ?= ?(\[[^\]]*\])", thinned, source)


def run(module, seed):
    """The states of a run, up to its first error."""
    rng, app, states = random.Random(seed), module.builder().build(), []
    with contextlib.suppress(KeyError, ValueError, TypeError, AttributeError):
        while len(states) < 12 and (action := app.get_next_action()):
            required = sorted(action.optional_and_required_inputs[0])
            inputs = {name: rng.choice(INPUTS[name][1]) for name in required}
            states.append(app.step(inputs)[2].get_all())
    return states


@pytest.mark.parametrize("first", range(0, 40, 20))
def test_a_fix_changes_no_run(first, tmp_path):
    fixed = 0
    for seed in range(first, first + 20):
        source = with_fewer_declarations(source_of("burr", seed), random.Random(seed))
        file = tmp_path / f"app{seed}.py"
        try:
            with imported(source, file) as module, quiet():
                before = [run(module, number) for number in range(3)]
                report = check(module.builder(), **module.OPTIONS)
        except ValueError:  # Burr's decorator refuses what is left of the declarations.
            continue
        for path, repairs in by_file(report._origin.problems, unsafe=False).items():
            text = rewrite_of(path, repairs, [tmp_path]).new.decode()
            with imported(text, tmp_path / f"fixed{seed}.py") as module, quiet():
                for number, states in enumerate(before):  # A run that failed may now go on.
                    assert run(module, number)[: len(states)] == states, f"seed {seed}"
            fixed += 1
    assert fixed >= 5
