"""Reads the stores of `saved` for a confined child, in a process that runs none of the user's code.

The child gets rows through a pipe. It never has the connection.
"""

import contextlib
import itertools
import json
import multiprocessing
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from burr_validate.frameworks.databases import BATCH, Database
from burr_validate.loading.jobs import Job
from burr_validate.loading.scratch import scratch_folder
from burr_validate.support.errors import UnusableSource


class StoreReader:
    """Make it before the child is confined. Its process ends with the child's."""

    def __init__(self, sources: Collection[str]) -> None:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        (asked, self._requests), (self._answers, answering) = (context.Pipe(False) for _ in "ab")
        arguments = sources, asked, answering, self._requests
        context.Process(target=_serve, args=arguments).start()
        asked.close()
        answering.close()
        self.descriptors = [self._requests.fileno(), self._answers.fileno()]
        self._count = 0

    def serving(self, job: Job) -> Job:
        """The job, with each of its stores read through this."""

        def changed(options: Mapping[str, Any]) -> Mapping[str, Any]:
            source = options.get("saved")
            return {**options, "saved": _RemoteDatabase(source, self)} if source else options

        apps = [app._replace(options=changed(app.options)) for app in job.apps]
        return replace(job, defaults=changed(job.defaults), flags=changed(job.flags), apps=apps)

    def ask(self, *request: object) -> Any:
        self._count += 1
        self._requests.send_bytes(json.dumps([self._count, *request]).encode())
        number = 0
        while number != self._count:  # An analysis that ran out of time left its answer unread.
            number, answer = self._answers.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


class _RemoteDatabase(Database):
    def __init__(self, source: str, reader: StoreReader) -> None:
        super().__init__(source)
        self._ask = reader.ask

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        self._ask("open", self._source)
        try:
            yield
        finally:
            self._ask("close")

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        rows: list[Any] = self._ask("rows", query, parameters)
        return rows

    def streamed(self, query: str) -> Iterator[Any]:
        while batch := self._ask("more", query):
            yield from batch


class _OpenStore:
    """Its methods are what the child may ask for."""

    def __init__(self, sources: Collection[str]) -> None:
        self._databases = {source: Database(source) for source in sources}
        self._streams: dict[str, Iterator[Any]] = {}
        self.stack = contextlib.ExitStack()

    def open(self, source: str) -> None:
        self.close()
        self._database = self._databases[source]
        self.stack.enter_context(self._database.opened())

    def close(self) -> None:
        self._streams.clear()
        self.stack.close()

    def rows(self, query: str, parameters: Sequence[Any]) -> list[Any]:
        return self._database.rows(query, parameters)

    def more(self, query: str) -> list[Any]:
        stream = self._streams.setdefault(query, self._database.streamed(query))
        return list(itertools.islice(stream, BATCH))


def _serve(sources: Collection[str], asked: Connection, answers: Connection, other: Any) -> None:
    other.close()
    tempfile.tempdir = str(scratch_folder())  # This process is killed, and tidies nothing.
    store = _OpenStore(sources)
    with contextlib.suppress(EOFError):
        while True:
            number, verb, *arguments = json.loads(asked.recv_bytes())
            try:
                with contextlib.ExitStack() as stack:
                    # A failure passes through `Database.opened`, which takes the password out.
                    stack.push(lambda *error: bool(error[0] and store.stack.__exit__(*error)))
                    answer = getattr(store, verb)(*arguments)
            except Exception as error:
                is_plain = type(error).__module__.startswith("burr_validate.")
                answer = error if is_plain else UnusableSource(f"the store cannot be read: {error}")
            answers.send((number, answer))
