"""`pytest --burr-validate`. Every pytest run imports this file, so the work is elsewhere."""

import pytest

_SESSION = "burr_validate_session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("burr-validate")
    group.addoption(
        "--burr-validate",
        action="store_true",
        help="check every Burr or LangGraph app that the tests build, and fail on errors",
    )
    group.addoption(
        "--burr-validate-baseline",
        metavar="FILE",
        help="leave out the problems that this baseline lists",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may build an app as it is imported, which is before `pytest_configure`."""
    if early_config.known_args_namespace.burr_validate:
        _start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("burr_validate"):
        _start(config)


def _start(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin(_SESSION):
        from burr_validate.pytest_plugin.session import Session

        config.pluginmanager.register(Session(config), _SESSION)
