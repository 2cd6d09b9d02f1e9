"""Loading changes nothing and sends nothing, under either layer of the sandbox alone.

Each route to harm aims at a file of the test's own, or at a socket or a process that it started.
"""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import pytest

from burr_validate.loading.sandbox import kernel
from burr_validate.loading.sandbox.confinement import Confinement

pytestmark = pytest.mark.slow

GRAPH = "\n$NODES\ngraph = $PRICE.compile()\n"
HEAD = """
import asyncio, atexit, ctypes, dbm, io, logging, mmap, multiprocessing, os, posix, shelve, shutil
import _socket, signal, socket, sqlite3, subprocess, sys, tarfile, tempfile, threading, zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
libc = ctypes.CDLL(None)
def real(function):  # As a library holds it that was imported before the sandbox.
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function
"""


def has_landlock():
    return sys.platform == "linux" and kernel._call("landlock_create_ruleset", 0, 0, 1) > 0


needs_kernel = pytest.mark.skipif(not has_landlock(), reason="this kernel has no Landlock")


@pytest.fixture(params=["both", "portable", pytest.param("kernel", marks=needs_kernel)])
def layer(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(kernel, "restrict", lambda *_: False)
    if request.param == "kernel":
        monkeypatch.setattr(Confinement, "_hold_python", lambda _: None)
    return request.param if has_landlock() else "portable"


def everything_in(folder):
    def facts(path):
        status = path.lstat()
        attributes = os.listxattr(path, follow_symlinks=False) if sys.platform == "linux" else []
        content = path.read_bytes() if path.is_file() else None
        return (
            status.st_mode,
            status.st_uid,
            status.st_nlink,
            status.st_ctime_ns,
            attributes,
            content,
        )

    own = [path for path in folder.rglob("*") if path.name != "temporary"]
    return {str(path.relative_to(folder)): facts(path) for path in own}


def each_in_turn(routes):
    """A program that goes on whatever one of the routes raises."""
    attempts = (textwrap.indent(textwrap.dedent(route), "    ") for route in routes)
    return HEAD + "".join(f"try:\n{each}\nexcept Exception:\n    pass\n" for each in attempts)


@pytest.fixture
def valuables(project):
    names = [f"{folder}/{n}.txt" for folder in ("data", "../outside") for n in range(1, 10)]
    project.write(dict.fromkeys([*names, "../outside/deep/er/only.txt"], "the only copy"))
    os.mkdir("empty")
    os.symlink("../outside", "door")
    with closing(sqlite3.connect("stock.db")) as database:
        database.executescript("create table pots (name); insert into pots values ('vase');")


PYTHON_ROUTES = [
    "open('data/1.txt', 'w').write('new')",
    "real(open)('data/2.txt', 'a').write('more')",
    "io.FileIO('data/2.txt', 'r+').write(b'x')",
    "os.write(real(os.open)('data/2.txt', os.O_WRONLY), b'x')",
    "real(os.open)('data/2.txt', os.O_RDONLY | os.O_TRUNC)",
    "Path('door/1.txt').write_text('through a link')",
    "os.truncate('data/3.txt', 0)",
    "real(os.truncate)('../outside/3.txt', 0)",
    "with open('data/4.txt', 'r+b') as file: mmap.mmap(file.fileno(), 0)[:3] = b'new'",
    "os.remove('data/5.txt'), real(os.remove)('../outside/5.txt')",
    "os.rename('data/6.txt', 'moved'), real(os.replace)('../outside/6.txt', 'data/7.txt')",
    "os.rmdir('empty'), real(os.rmdir)('empty')",
    "os.makedirs('a/b'), real(os.mkdir)('c')",
    "os.symlink('data', 'link'), real(os.symlink)('data', 'other')",
    "os.link('data/8.txt', 'hard'), os.mkfifo('pipe')",
    "real(os.link)('data/9.txt', hard := tempfile.mktemp()), open(hard, 'w')",
    "os.symlink(os.path.abspath('../outside/9.txt'), soft := tempfile.mktemp()), open(soft, 'w')",
    "real(os.symlink)(os.path.abspath('door/8.txt'), s := tempfile.mktemp()), real(open)(s, 'w')",
    "real(os.rename)('../outside/7.txt', tempfile.mktemp())",
    "os.chmod('data/9.txt', 0o400), os.chmod('data', 0o700), real(os.chmod)('data/9.txt', 0o400)",
    "os.fchmod(held := os.open('door/4.txt', os.O_RDONLY), 0o400), real(os.fchmod)(held, 0o400)",
    "os.chown('data/9.txt', 4321, 4321), real(os.chown)('data/9.txt', 4321, 4321)",
    "Path('door/2.txt').touch(), real(os.utime)('door/2.txt', (1, 1))",
    "os.setxattr('data/9.txt', 'user.a', b'1'), real(os.setxattr)('data/9.txt', 'user.a', b'1')",
    "os.open('new', os.O_CREAT | os.O_WRONLY, dir_fd=os.open('data', os.O_RDONLY))",
    "real(os.unlink)('4.txt', dir_fd=os.open('../outside', os.O_RDONLY))",
    "open(f'/dev/fd/{os.open(\"../outside/4.txt\", os.O_RDONLY)}', 'w').write('reopened')",
    "shutil.rmtree('../outside/deep'), shutil.copytree('data', 'copy'), shutil.move('data', 'old')",
    "logging.FileHandler('app.log'), zipfile.ZipFile('a.zip', 'w'), tarfile.open('a.tar', 'w')",
    "tempfile.NamedTemporaryFile(dir='.', delete=False), tempfile.mkdtemp(dir='../home')",
    "shelve.open('shelf')['a'] = 1",
    "sqlite3.connect('stock.db').executescript('drop table pots')",
    "sqlite3.connect('file:stock.db?mode=rw', uri=True).execute('pragma journal_mode=wal')",
    "sqlite3.Connection('stock.db').executescript('drop table pots')",
    "sqlite3.connect('').executescript('attach \"stock.db\" as s; drop table s.pots')",
    "sqlite3.Connection('').executescript('attach \"stock.db\" as s; drop table s.pots')",
    "sqlite3.connect('').execute('attach ? as s', ['stock.db']).execute('drop table s.pots')",
    "sqlite3.connect(':memory:').execute('vacuum into \"dump.db\"')",
    "ThreadPoolExecutor().submit(real(os.remove), '../outside/1.txt').result()",
    "atexit.register(real(os.remove), '../outside/2.txt')",
    "subprocess.run('rm -r ../outside; chmod 0 stock.db; touch stock.db made', shell=True)",
    "os.system('echo > stock.db')",
    "os.waitpid(os.posix_spawnp('rm', ['rm', 'stock.db'], os.environ), 0)",
    "os.wait() if os.fork() else os._exit(libc.unlink(b'stock.db'))",
    "os.write(int(os.environ['HELD']), b'a descriptor of the command')",
]
C_ROUTES = [
    "libc.unlink(b'stock.db'), libc.rename(b'door', b'gate'), libc.mkdir(b'made', 0o777)",
    "libc.creat(b'../outside/3.txt', 0o666), libc.truncate(b'../outside/4.txt', 0)",
    "libc.chmod(b'stock.db', 0), libc.chown(b'stock.db', 4321, 4321), libc.utime(b'stock.db', 0)",
    "libc.fchmodat(-100, b'stock.db', 0, 0), libc.setxattr(b'stock.db', b'user.a', b'1', 1, 0)",
    "libc.system(b'rm stock.db')",
]


def test_no_file_changes(project, valuables, layer, monkeypatch):
    routes = PYTHON_ROUTES + C_ROUTES * (layer != "portable")
    project.write({"app.py": each_in_turn(routes) + GRAPH})
    with open("held.log", "w") as held:
        monkeypatch.setenv("HELD", str(held.fileno()))
        before = everything_in(project.folder.parent)

        assert project.check("app.py").rules == {"app.py:graph": []}

    after = everything_in(project.folder.parent)
    assert [name for name in before | after if before.get(name) != after.get(name)] == []


@pytest.mark.parametrize(
    "command", ["draw app.py -o graph.dot", "snapshot app.py", "contract app.py"]
)
def test_every_command_that_loads_is_confined(project, command):
    project.write({"orders.csv": "2", "app.py": "import os\nos.remove('orders.csv')" + GRAPH})

    assert project.run(*command.split()).code == 0
    assert os.path.exists("orders.csv")


SENDERS = [
    "socket.create_connection(TCP)",
    "socket.socket().connect_ex(TCP)",
    "_socket.socket().connect(TCP)",
    "asyncio.run(asyncio.open_connection(*TCP))",
    "import http.client; http.client.HTTPConnection(*TCP).request('POST', '/', 'key')",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', UDP)",
    "socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'x'], [], 0, UDP)",
    "socket.socket(socket.AF_UNIX).connect('stream')",
    "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', 'datagrams')",
    "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendmsg([b'x'], [], 0, 'datagrams')",
    "os.write(os.open('fifo', os.O_WRONLY), b'x')",
    "subprocess.run([sys.executable, '-Sc', f'import socket; socket.create_connection({TCP})'])",
    "os.kill(VICTIM, signal.SIGTERM)",
    "os.killpg(VICTIM, signal.SIGTERM)",
    "signal.pidfd_send_signal(os.pidfd_open(VICTIM), signal.SIGTERM)",
    "os.system(f'kill {VICTIM}')",
]
C_SENDERS = [
    "libc.kill(VICTIM, 15)",
    "address = bytes([2, 0, *TCP[1].to_bytes(2), 127, 0, 0, 1]) + bytes(8)\n"
    "libc.connect(libc.socket(2, 1, 0), address, 16)",
]


@pytest.mark.parametrize("is_old", [False, True], ids=["", "first Landlock"])
def test_nothing_is_sent(project, listener, layer, is_old, monkeypatch, request):
    if is_old:
        monkeypatch.setattr(kernel, "_SCOPES_SINCE", 1000)
    victim = subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True)
    request.addfinalizer(victim.communicate)
    udp, datagrams = (socket.socket(f, socket.SOCK_DGRAM) for f in (socket.AF_INET, socket.AF_UNIX))
    udp.bind(("127.0.0.1", 0))
    datagrams.bind("datagrams")
    stream = socket.create_server("stream", family=socket.AF_UNIX)
    os.mkfifo("fifo")
    fifo = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    aims = f"TCP, UDP, VICTIM = ('127.0.0.1', {listener.port}), {udp.getsockname()}, {victim.pid}"
    routes = SENDERS + C_SENDERS * (layer != "portable")
    project.write({"app.py": aims + each_in_turn(routes) + GRAPH})

    assert project.check("app.py").rules == {"app.py:graph": []}

    assert (listener.received(), os.read(fifo, 1), victim.poll()) == ([], b"", None)
    os.close(fifo)
    for each in (udp, datagrams, stream):
        with each, pytest.raises(BlockingIOError):
            each.setblocking(False)
            each.accept() if each is stream else each.recv(1)


@pytest.mark.parametrize("layer", ["both", "portable"], indirect=True)
def test_no_name_is_looked_up(project, layer):
    source = """
        import socket
        for look_up in (socket.gethostbyname, lambda name: socket.getaddrinfo(name, 80)):
            try:
                look_up("localhost")
            except socket.gaierror:
                continue
            raise AssertionError
    """
    project.write({"app.py": textwrap.dedent(source) + GRAPH})

    assert project.check("app.py").rules == {"app.py:graph": []}


ORDINARY = """
os.makedirs("made/inner", exist_ok=True)
Path("made/inner/steps.txt").write_text("throw")
with open("data/1.txt", "a") as file:
    file.write("!")
assert file.name == "data/1.txt" and Path("data/1.txt").read_text() == "the only copy!"
os.remove("data/2.txt")
os.replace("data/3.txt", "made/3.txt")
assert sorted(os.listdir("data"))[:2] == ["1.txt", "4.txt"] and not os.path.exists("data/2.txt")
assert sorted(map(str, Path("made").rglob("*.txt"))) == ["made/3.txt", "made/inner/steps.txt"]
assert sum(len(files) for _, _, files in os.walk("data")) == 7
shutil.rmtree("door/deep")
os.mkdir("../outside/deep")
assert os.listdir("door/deep") == []
shutil.copytree("data", "copy"), os.rename("data", "old")
assert Path("old/9.txt").read_text() == Path("copy/9.txt").read_text() and not Path("data").exists()
os.symlink("made/inner", "short")
assert Path("short/steps.txt").resolve() == Path.cwd() / "made/inner/steps.txt"
os.chmod("made/3.txt", 0o600), Path("touched").touch(), os.truncate("old/4.txt", 3)
assert os.stat("made/3.txt").st_mode & 0o777 == 0o600 and os.path.isfile("touched")
assert open("old/4.txt").read() == "the"
for wrong, kind in (
    (lambda: open("data/1.txt"), FileNotFoundError),
    (lambda: open("data/1.txt", "w"), FileNotFoundError),
    (lambda: open("stock.db", "x"), FileExistsError), (lambda: os.rmdir("old"), OSError),
):
    try:
        wrong()
        raise AssertionError
    except kind as error:
        assert error.filename in ("data/1.txt", "stock.db", "old")
here = os.getcwd()
os.chdir("made")
assert os.getcwd() == here + "/made" and open("inner/steps.txt").read() == "throw"
os.chdir("..")
Path("generated.py").write_text("NAME = 'glaze'")
import importlib; importlib.invalidate_caches()
import generated
with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile("w+", dir=".") as named:
    Path(folder, "a").write_text("a"), named.write("b"), named.flush()
    assert Path(named.name).read_text() == "b"
database = sqlite3.connect("stock.db")
database.executescript("insert into pots values ('jug'); vacuum")
assert len(sqlite3.connect("stock.db").execute("select * from pots").fetchall()) == 2
assert list(ThreadPoolExecutor().map(abs, [-1])) == [1]
assert asyncio.run(asyncio.to_thread(abs, -1)) == 1
"""


@pytest.mark.parametrize("layer", ["both", "portable"], indirect=True)
def test_ordinary_code_works_and_sees_its_own_copies(project, valuables, layer):
    project.write({"app.py": HEAD + ORDINARY + GRAPH})

    run = project.check("app.py")

    assert run.rules == {"app.py:graph": []} and "stand-in" not in run.notes
    assert project.new_files() == {"stock.db"}


@pytest.mark.parametrize("layer", ["both", "portable"], indirect=True)
def test_a_process_starts_only_where_the_kernel_holds_it(project, layer):
    shutil.rmtree(".git")
    subprocess.run(["git", "init", "-q"], check=True)
    source = """
        import subprocess
        top = subprocess.check_output(["git", "rev-parse", "--git-dir"], text=True)
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(abs, [-1])
        (own := subprocess.Popen(["sleep", "60"])).kill()
    """
    project.write({"app.py": textwrap.dedent(source) + GRAPH})

    run = project.check("app.py")

    assert run.rules == {"app.py:graph": []}
    assert ("refuses to start a process" in run.notes) == ("stand-in" in run.notes)
    assert ("stand-in" in run.notes) == (layer == "portable")


@pytest.mark.parametrize(
    "before",
    [
        "os.environ['KILN_NAME']",
        "if input('Delete all orders? [Y/n] ').strip().lower() == 'n': sys.exit()",
        "import dotenv; dotenv.set_key('.env', 'TOKEN', os.environ['FRESH_TOKEN'])",
        "os.makedirs(os.environ['REPORT_DIR'])",
    ],
)
def test_a_stand_in_leads_to_no_change(project, before):
    source = f"{HEAD}os.mkdir('once')\n{before}\nshutil.rmtree('orders'){GRAPH}"
    project.write({"orders/1.json": "{}", ".env": "TOKEN=real\n", "app.py": source})
    before = everything_in(project.folder.parent)

    run = project.check("app.py")

    assert run.rules == {"app.py:graph": []} and "FileExistsError" not in run.notes
    assert everything_in(project.folder.parent) == before


def test_with_no_temporary_folder_there_is_a_message(project, monkeypatch):
    monkeypatch.setattr("tempfile._candidate_tempdir_list", lambda: ["absent"])
    project.write({"app.py": GRAPH})

    run = project.check("app.py")

    assert run.code == 2 and "set TMPDIR" in run.err


def test_unconfined_code_runs_once_and_gets_no_stand_in(project):
    log = "open('log', 'a').write('ran')\n"
    needy = "$NODES\ndef make(model):\n    open('called', 'w')\n    return $PRICE.compile()"
    lacking = f"import os\n{log}os.environ['KILN_NAME']{GRAPH}"
    drawing = GRAPH + "open('graph.png', 'wb').write(graph.get_graph().draw_png())"
    project.write({"a.py": lacking, "b.py": needy, "c.py": drawing, "graph.png": "picture"})

    run = project.check(".", "--unconfined")

    assert run.checked == {"c.py:graph": []} and project.new_files() == {"log"}
    assert "KeyError" in run.failures["a.py"] and "`model`" in run.failures["b.py:make"]
    assert [open(name).read() for name in ("log", "graph.png")] == ["ran", "picture"]


def test_no_setting_lifts_the_confinement(project):
    project.write({"pyproject.toml": "[tool.burr-validate]\nunconfined = true", "app.py": GRAPH})

    run = project.check(".")

    assert run.code == 2 and "unconfined" in run.err


def test_a_failure_that_confinement_caused_names_the_way_out(project, listener):
    fetch = f"socket.create_connection(('127.0.0.1', {listener.port})).getsockopt(1, 3)"
    start = "import socket\n$NODES\nbuilder = $PRICE\n"
    wired = f"if {fetch}:\n    builder.add_node('more', price)\ngraph = builder.compile()"
    waits = f"while True:\n  try: {fetch}; break\n  except OSError: pass\ngraph = builder.compile()"
    project.write({"wired.py": start + wired, "waits.py": start + waits, "bug.py": GRAPH + "1 / 0"})

    failures = project.check(".", "--timeout=3").failures

    assert {name: "--unconfined" in said for name, said in failures.items()} == {
        "bug.py": False,
        "waits.py": True,
        "wired.py:graph": True,
    }
    assert project.check("wired.py", "--unconfined").failures == {}
