"""An app that the source shows is checked, or the command says why not and exits with 2."""


def test_a_run_that_checks_no_app_does_not_pass(project):
    project.write({"app.py": "$NODES\nSCHEMAS = [StateGraph(Order)]"})

    run = project.check(".")

    assert (run.code, run.checked) == (2, {})
    assert "no app was" in run.failures["."]


def test_an_entrypoint_is_checked(project):
    source = "from langgraph.func import entrypoint\n@entrypoint()\ndef fire(pots): return pots"
    project.write({"app.py": source})

    assert project.check(".").rules == {"app.py:fire": []}


def test_an_app_after_a_run_fails_the_check(project):
    source = """
        $STEPS
        first = $GOOD.build()
        first.run(halt_after=["reply"], inputs=KIND)
        second = $BAD.build()
    """
    project.write({"app.py": source})

    run = project.check(".")

    assert (run.code, run.rules["app.py:second"]) == (1, ["read-before-write"])


def test_an_app_that_only_a_second_pass_would_reach_is_named_when_unconfined(project):
    source = """
        $NODES
        def main():
            $PRICE.compile().invoke({"item": "tea"})
            $TYPO.compile()
    """
    project.write({"app.py": source})

    run = project.check(".", "--unconfined")

    (failure,) = run.data["failures"]
    assert (run.code, run.checked) == (2, {"app.py:main": []})
    assert "did not get as far as the app that is built at app.py:" in failure["cause"]


def test_an_agent_of_a_missing_library_is_no_note_beside_a_checked_app(project):
    team = """
        import sys
        sys.modules["langgraph_swarm"] = None
        from langgraph_swarm import create_swarm
        agent = create_swarm([])
    """
    project.write({"app.py": "$NODES\ngraph = $PRICE.compile()"})
    project.write({"team.py": team})

    run = project.check(".", "--stub-missing-imports")

    assert (run.code, run.checked) == (2, {"app.py:graph": []})
    assert "install `langgraph_swarm`" in run.failures["team.py:agent"]
