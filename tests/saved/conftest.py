import glob
import os
import shutil
import socket
import subprocess
import tempfile

import pytest

from tests.cli.conftest import project  # noqa: F401


@pytest.fixture(scope="session")
def postgres():
    """The URL of a server of our own, on loopback, whose password is `s3cr3t-word`."""
    pytest.importorskip("psycopg")
    path = os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])
    initdb, pg_ctl = (shutil.which(name, path=path) for name in ("initdb", "pg_ctl"))
    if not (initdb and pg_ctl):
        pytest.skip("Postgres is not installed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def run(*command):
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        with open(f"{folder}/password", "w") as file:
            file.write("s3cr3t-word")
        if user:
            shutil.chown(folder, user)
        run(initdb, "data", "-U", "runs", "-A", "password", "--pwfile=password", "-E", "UTF8", "-N")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run(pg_ctl, "start", "-w", "-D", "data", "-l", "log", "-o", options)
        yield f"postgresql://runs:s3cr3t-word@127.0.0.1:{port}/postgres"
        run(pg_ctl, "stop", "-D", "data", "-m", "immediate")
