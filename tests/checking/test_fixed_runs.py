"""Generated apps, with declarations taken out, run the same before and after `--fix`."""

import ast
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

    return re.sub(r"\b(reads|writes)=(\[[^\]]*\])", thinned, source)


def runs(module):
    """The states of a few runs, and the error that ends each, if any."""
    for seed in range(3):
        rng, app = random.Random(seed), module.builder().build()
        for _ in range(12):
            try:
                if (action := app.get_next_action()) is None:
                    break
                required = sorted(action.optional_and_required_inputs[0])
                yield app.step({name: rng.choice(INPUTS[name]) for name in required})[2].get_all()
            except Exception as error:
                yield type(error)
                break


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_a_fix_changes_no_run(first, tmp_path):
    fixed = 0
    for seed in range(first, first + 20):
        source = with_fewer_declarations(source_of("burr", seed), random.Random(seed))
        file = tmp_path / f"app{seed}.py"
        try:
            with imported(source, file) as module, quiet():
                before, report = list(runs(module)), check(module.builder(), **module.OPTIONS)
        except ValueError:  # Burr's decorator refuses what is left of the declarations.
            continue
        for path, repairs in by_file(report.problems, unsafe=False).items():
            text = rewrite_of(path, repairs, [tmp_path]).new.decode()
            with imported(text, tmp_path / f"fixed{seed}.py") as module, quiet():
                assert list(runs(module)) == before, f"seed {seed}"
            fixed += 1
    assert fixed >= 5
