"""What a framework or a library gives the interpreter: overlays, watchers and modelled objects."""

import ast
import contextlib
from typing import TYPE_CHECKING

from burr_validate.interpreter.frames import Call
from burr_validate.interpreter.models import Model, Rows
from burr_validate.interpreter.records import Record
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import Term, live, lost

if TYPE_CHECKING:
    from burr_validate.interpreter.machine import Interpreter


class Overlay:
    """What a framework's own functions do. Each hook returns None for a call that is not its."""

    def models(self) -> Rows:
        """The rows that it adds to the model table. They come before those of the libraries."""
        return {}

    def method(self, m: "Interpreter", record: Record, name: str, call: Call) -> Term | None:
        return None

    def attribute(self, m: "Interpreter", record: Record, name: str) -> Term | None:
        return None

    # These three are asked before any part of the syntax is evaluated.

    def call_at(self, m: "Interpreter", node: ast.Call) -> Term | None:
        return None

    def attribute_at(self, m: "Interpreter", node: ast.Attribute) -> Term | None:
        return None

    def free_name(self, m: "Interpreter", name: str) -> Term | None:
        """A name that no running frame has, before it is looked for among the globals."""
        return None


class Watcher:
    """Is told what the code does with values, just before it does so. It steers nothing."""

    def see(
        self,
        m: "Interpreter",
        operation: Operation,
        value: Term,
        operand: Term | None,
        at: ast.AST | None,
    ) -> None:
        pass

    def looping(
        self, m: "Interpreter", node: ast.For | ast.AsyncFor, items: Term
    ) -> contextlib.AbstractContextManager[object]:
        """Is entered while the loop runs."""
        return contextlib.nullcontext()


class Modelled:
    """An object that the interpreter makes in place of a library's, such as a task."""

    def call(self, m: "Interpreter", call: Call) -> Term | None:
        return None

    def method(self, m: "Interpreter", name: str, call: Call) -> Term | None:
        """None leaves the call unread."""
        return None

    def used(self, m: "Interpreter", at: ast.AST | None, use: str) -> None:
        """It meets a use that is meant for plain data, such as a subscript."""

    def iterate(self, m: "Interpreter") -> Term:
        """The list of its items."""
        return lost(list)

    def attribute(self, m: "Interpreter", name: str) -> Term:
        return live(ModelledFunction(lambda m, call: self.method(m, name, call)))


class ModelledFunction(Modelled):
    """A callable that a model stands for."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def call(self, m: "Interpreter", call: Call) -> Term | None:
        return self._model(m, call)
