"""The fuzzer can tell a wrong check from a right one. scripts/fuzz.py runs it at length."""

import pytest

from burr_validate import check
from tests.differential.comparison import imported
from tests.fuzzing.judging import FAULTS, Judge, Outcome, compare, first_failure
from tests.fuzzing.programs import FRAMEWORKS, Hazard, Program, Unsound
from tests.fuzzing.shrinking import shrink
from tests.fuzzing.syntax import GRAMMAR, Tree


def examined(framework, hazard, body, file):
    program = Program(framework, hazard, Tree("Block", body))
    with imported(program.source(), file) as module:
        return first_failure(program, module), check(module.builder(), **module.OPTIONS)


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize(
    "hazard, broken, sound",
    [
        (Hazard.EARLY_READ, 'flag or state["KEY"]', 'True or state["KEY"]'),
        (Hazard.UNSET_READ, 'state["KEY"]', "pass"),
        (Hazard.NONE_USED, 'state["KEY"].upper()', 'str(state["KEY"])'),
        (Hazard.WRITE_SKIPPED, 'if text: updates["KEY"] = 1', 'updates["KEY"] = 1'),
        (Hazard.WRITE_UNDONE, 'del updates["KEY"]', "pass"),
    ],
)
def test_a_report_that_does_not_fit_the_real_runs_is_a_fault(
    framework, hazard, broken, sound, tmp_path
):
    failure, alarm = examined(framework, hazard, broken, tmp_path / "broken.py")
    success, silence = examined(framework, hazard, sound, tmp_path / "sound.py")

    assert compare(hazard.key, failure, alarm).outcome == Outcome.REPORTED
    assert compare(hazard.key, success, silence).outcome == Outcome.PASSED
    assert compare(hazard.key, failure, silence).outcome == Outcome.SILENT_PASS
    assert compare(hazard.key, success, alarm).outcome == Outcome.FALSE_ERROR


def test_a_failure_that_is_not_the_hazard_is_no_truth(tmp_path):
    with pytest.raises(Unsound):
        examined("burr", Hazard.EARLY_READ, "[][0]", tmp_path / "app.py")


def test_a_seed_always_gives_the_same_program_and_seeds_cover_the_grammar():
    used = {tree.production for seed in range(1500) for tree in Program.of(seed).tree.walk()}
    listed = {production for each in GRAMMAR.values() for production in each}

    assert Program.of(7).source() == Program.of(7).source()
    assert len(used & listed) > 0.8 * len(listed)


def test_shrinking_keeps_only_what_shows_the_fault():
    def shows(program):
        return program.hazard is Hazard.EARLY_READ and "with timed():" in program.body()

    large = next(p for p in map(Program.of, range(9000)) if shows(p) and p.body().count("\n") > 4)

    assert shrink(large, shows).body() == 'with timed():\n    seen1 = state["late"]'


def test_a_sample_has_no_false_error_and_no_silent_pass(tmp_path):
    judge = Judge(tmp_path)
    outcomes = [judge(Program.of(seed)).outcome for seed in range(150)]

    assert {seed: outcome for seed, outcome in enumerate(outcomes) if outcome in FAULTS} == {}
    # Leaving everything unchecked would have no fault either.
    assert outcomes.count(Outcome.PASSED) > 2 * outcomes.count(Outcome.SOUND_UNCHECKED)
    assert outcomes.count(Outcome.REPORTED) > outcomes.count(Outcome.FAILS_UNCHECKED)
    assert outcomes.count(Outcome.DISCARDED) < 5
