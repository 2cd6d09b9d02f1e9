from contextlib import closing

import pytest

from tests.contracts.workflows import Burr, LangGraph


@pytest.fixture
def burr(tmp_path):
    workflows = Burr(tmp_path)
    with closing(workflows.connection):
        yield workflows


@pytest.fixture
def langgraph(tmp_path):
    workflows = LangGraph(tmp_path)
    with closing(workflows.connection):
        yield workflows


@pytest.fixture(params=["burr", "langgraph"])
def either(request):
    return request.getfixturevalue(request.param)
