import contextlib
import os
import socket
import sys
from importlib import import_module

import pytest

from tests.cli.conftest import project  # noqa: F401

CLIENTS = ("langchain", "langchain_openai", "openai", "pydantic_settings")


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in os.environ:
        if name.endswith("_KEY") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def with_clients():
    """Imported here once, they cost the forked children nothing."""
    for name in (*CLIENTS, "langchain.agents"):
        import_module(name)


class _Hider:
    def find_spec(self, name, path, target=None):
        if name in CLIENTS:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


@pytest.fixture
def without_clients(monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] in CLIENTS]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "meta_path", [_Hider(), *sys.meta_path])


@pytest.fixture
def dead_port():
    """A port of ours that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Listener:
    def __init__(self, server):
        self._server = server
        self.port = server.getsockname()[1]

    def received(self):
        """What each connection since the last call has sent."""
        found = []
        with contextlib.suppress(BlockingIOError):
            while True:
                with self._server.accept()[0] as connection:
                    connection.setblocking(True)
                    found.append(b"".join(iter(lambda: connection.recv(4096), b"")))
        return found


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield Listener(server)
