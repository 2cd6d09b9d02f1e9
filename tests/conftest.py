import importlib.util
import os
import sys
import textwrap

import pytest

from burr_validate.interpreter import execution


@pytest.fixture(autouse=True)
def faults_of_ours_are_fatal(monkeypatch):
    """For users a fault in the reader is a gap in the report. Here it must fail the test."""
    monkeypatch.setattr(execution, "STRICT", True)


@pytest.fixture(autouse=True)
def cache_of_its_own(monkeypatch, tmp_path_factory):
    """The folder is made only by a test that runs the command."""
    folder = tmp_path_factory.getbasetemp() / "caches" / os.urandom(8).hex()
    monkeypatch.setenv("BURR_VALIDATE_CACHE_DIR", str(folder))


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Saves source, given as text or bytes, as a module and imports it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(source, name="app"):
        file = tmp_path / f"{name}.py"
        file.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        spec = importlib.util.spec_from_file_location(name, file)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        return module

    return load
