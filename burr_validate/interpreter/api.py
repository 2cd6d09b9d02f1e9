"""All that the other rooms use of the interpreter.

An `Execution` runs a function or a module on terms, and keeps what it finds in its `findings`. An
`Overlay` says what a framework's own functions do. The functions here look into the terms that
either is handed.
"""

from burr_validate.interpreter.execution import Execution, attempt, definition, given_up
from burr_validate.interpreter.expressions import arguments, attribute_of, call_on, evaluate
from burr_validate.interpreter.findings import BodyFindings, Extent
from burr_validate.interpreter.frames import Heap
from burr_validate.interpreter.iteration import as_list, known_items, samples
from burr_validate.interpreter.lazy import Kind, is_coroutine, put_off
from burr_validate.interpreter.machine import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    Overlay,
    Snapshot,
    Watcher,
)
from burr_validate.interpreter.methods import call_method, from_pairs
from burr_validate.interpreter.models import (
    InstanceOf,
    Lazy,
    MethodOf,
    Model,
    Rows,
    SubclassOf,
    methods,
)
from burr_validate.interpreter.objects import annotation_of, choices_of, found, unknown_of
from burr_validate.interpreter.opaque import call_unread
from burr_validate.interpreter.operators import compare
from burr_validate.interpreter.records import Record, View, shadow
from burr_validate.interpreter.swallowing import Swallow, swallowers
from burr_validate.interpreter.tasks import submitted, wait_for
from burr_validate.interpreter.values import (
    as_mapping,
    carries_state,
    content,
    freeze,
    lookup,
    made,
    mutations,
    needs_value,
    or_default,
    peek,
    present,
    record_of,
    test,
)

__all__ = [
    # Running code.
    "Call",
    "Execution",
    "BodyFindings",
    "Extent",
    "Heap",
    "Interpreter",
    "NO_KEYWORDS",
    "Overlay",
    "Snapshot",
    "Swallow",
    "Kind",
    "Watcher",
    "arguments",
    "attribute_of",
    "call_on",
    "put_off",
    "attempt",
    "call_method",
    "call_unread",
    "compare",
    "definition",
    "evaluate",
    "given_up",
    "swallowers",
    "wait_for",
    # Rows of the model table.
    "InstanceOf",
    "Lazy",
    "MethodOf",
    "Model",
    "Rows",
    "SubclassOf",
    "methods",
    "submitted",
    # States, dicts and models.
    "Record",
    "View",
    "as_mapping",
    "carries_state",
    "from_pairs",
    "lookup",
    "mutations",
    "or_default",
    "peek",
    "present",
    "record_of",
    "shadow",
    # Other values.
    "as_list",
    "content",
    "freeze",
    "is_coroutine",
    "known_items",
    "made",
    "needs_value",
    "samples",
    "test",
    # Live objects and their declared types.
    "annotation_of",
    "choices_of",
    "found",
    "unknown_of",
]
