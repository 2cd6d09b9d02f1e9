"""Times a check, a recheck, ty and an edit in the server, on the project in the working folder.

It runs inside the sandbox, by itself, and prints the times as JSON. Its first argument is the
number of edits to make, and the rest is the command.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Any

# Imports each file once, with a mock for each library that is missing, and no check.
IMPORTING = """
import contextlib, importlib.machinery, os, pathlib, runpy, sys
from unittest.mock import MagicMock

class Missing:
    def find_spec(self, name, path, target=None):
        frame = sys._getframe(1)
        while "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        if frame.f_code.co_filename.startswith(os.getcwd()):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
    def create_module(self, spec):
        return MagicMock(__spec__=spec, __path__=[])
    def exec_module(self, module):
        pass

sys.meta_path.append(Missing())
for file in map(pathlib.Path.absolute, map(pathlib.Path, sys.argv[1:])):
    base = next(up for up in file.parents if not (up / "__init__.py").exists())
    sys.path += [str(up) for up in (base, *base.parents) if up.is_relative_to(os.getcwd())]
    name = ".".join(file.relative_to(base).with_suffix("").parts)
    with contextlib.suppress(BaseException):
        runpy.run_module(name, run_name=name)
os._exit(0)
"""


def timed(*command: str) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - began, done.stdout


class Editor:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies

    def send(self, method: str, params: Any, **more: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._requests.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._requests.flush()

    def receive(self) -> Any:
        length = int(self._replies.readline().split()[1])
        while self._replies.readline().strip():
            pass
        return json.loads(self._replies.read(length))

    def wait_for(self, document: dict[str, Any]) -> None:
        while not document.items() <= self.receive().get("params", {}).items():
            pass


def resident_pages(process: int) -> int:
    """Of a process and all below it."""
    lists = Path(f"/proc/{process}/task").glob("*/children")
    below = [int(child) for each in lists for child in each.read_text().split()]
    own = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return own + sum(map(resident_pages, below))


def edit_times(file: Path, line: int, edits: int) -> dict[str, float]:
    """Each edit adds a comment to the first line of a step's definition."""
    command = [sys.executable, "-I", "-m", "burr_validate", "server", "--stub-missing-imports"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        editor, lines = Editor(server.stdin, server.stdout), file.read_text("utf-8").split("\n")
        editor.send("initialize", {"rootUri": Path.cwd().as_uri(), "capabilities": {}}, id=1)
        editor.receive()
        editor.send("initialized", {})
        document = {"uri": file.absolute().as_uri(), "version": 0}
        opened = {**document, "languageId": "python", "text": "\n".join(lines)}
        editor.send("textDocument/didOpen", {"textDocument": opened})
        editor.wait_for(document)
        seconds, pages = [], []
        for document["version"] in range(1, edits + 1):
            lines[line - 1] += " #"
            change = {"textDocument": document, "contentChanges": [{"text": "\n".join(lines)}]}
            began = time.perf_counter()
            editor.send("textDocument/didChange", change)
            editor.wait_for(document)
            seconds.append(time.perf_counter() - began)
            pages.append(resident_pages(server.pid))
    growth = {"memory": pages[-1] / pages[9]} if edits > 10 else {}
    return {"edit": statistics.median(seconds), **growth}


def main() -> None:
    check = [sys.executable, *sys.argv[2:]]
    timed(*check)  # It fills the cache, and the system's too.
    uncached, report = timed(*check, "--no-cache")
    apps = json.loads(report)["apps"]
    files = {app["target"].rpartition(":")[0] for app in apps}
    steps = [step for app in apps for step in app["actions"] if step["file"]]
    own = next((step for step in steps if not Path(step["file"]).is_absolute()), None)
    times = {
        "uncached": uncached,
        "unchanged": min(timed(*check)[0] for _ in range(3)),
        "ty": min(timed(str(Path(sys.executable).with_name("ty")), "check")[0] for _ in range(2)),
    }
    if paths := sorted(file for file in files if file.endswith(".py")):
        times["importing"] = timed(sys.executable, "-I", "-c", IMPORTING, *paths)[0]
    if own:
        times |= edit_times(Path(own["file"]), own["line"], int(sys.argv[1]))
    print(json.dumps(times))


if __name__ == "__main__":
    main()
