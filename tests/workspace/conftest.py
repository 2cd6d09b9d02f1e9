import pytest

from burr_validate.workspace import scheduling
from tests.cli.conftest import project  # noqa: F401


@pytest.fixture
def loads(monkeypatch):
    """Gives the names of the files that have been loaded since it was last called."""
    names, stock = [], scheduling.Scheduler._run

    def run(self, jobs, request):
        names.extend(job.file.name for job in jobs)
        return stock(self, jobs, request)

    def taken():
        found, names[:] = sorted(names), []
        return found

    monkeypatch.setattr(scheduling.Scheduler, "_run", run)
    return taken
