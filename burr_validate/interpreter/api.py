"""All that the other rooms use of the interpreter.

An `Execution` runs a function or a module on terms, and keeps what it finds in its `findings`. An
`Overlay` says what a framework's own functions do. The functions here look into the terms that
either is handed.
"""

from burr_validate.interpreter.access import may_raise
from burr_validate.interpreter.execution import Execution, attempt, definition, given_up
from burr_validate.interpreter.expressions import arguments, attribute_of, call_on, evaluate
from burr_validate.interpreter.findings import BodyFindings, Extent
from burr_validate.interpreter.frames import Heap
from burr_validate.interpreter.iteration import as_list, known_items, samples
from burr_validate.interpreter.lazy import Kind, Suspended, is_coroutine, is_generator, put_off
from burr_validate.interpreter.libraries.annotations import (
    coerced,
    expectation,
    kind_of,
    labels_of,
    model_expectations,
)
from burr_validate.interpreter.libraries.constructors import field_defaults
from burr_validate.interpreter.libraries.hints import has_fields, shape_for
from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    imported,
    inherits,
    is_class,
)
from burr_validate.interpreter.libraries.models import entry_hazards, model_view
from burr_validate.interpreter.libraries.pydantic.validation import accepts
from burr_validate.interpreter.libraries.replies import as_langchain_parses, parsed_shape
from burr_validate.interpreter.libraries.typing_forms import class_annotations, options
from burr_validate.interpreter.machine import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    ModelledFunction,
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
from burr_validate.interpreter.objects import Closure, annotation_of, choices_of, found, unknown_of
from burr_validate.interpreter.opaque import call_unread
from burr_validate.interpreter.operators import compare
from burr_validate.interpreter.records import Record, View, shadow
from burr_validate.interpreter.swallowing import Swallow, swallowers
from burr_validate.interpreter.tasks import submitted, task_in, wait_for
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
from burr_validate.interpreter.wrappers import class_function, innermost, layers, wrapped_by

__all__ = [
    # Running code.
    "BodyFindings",
    "Call",
    "Closure",
    "Execution",
    "Extent",
    "Heap",
    "Interpreter",
    "Kind",
    "NO_KEYWORDS",
    "Overlay",
    "Snapshot",
    "Suspended",
    "Swallow",
    "Watcher",
    "arguments",
    "attempt",
    "attribute_of",
    "call_method",
    "call_on",
    "call_unread",
    "compare",
    "definition",
    "evaluate",
    "given_up",
    "is_generator",
    "may_raise",
    "put_off",
    "swallowers",
    "task_in",
    "wait_for",
    # Rows of the model table.
    "InstanceOf",
    "Lazy",
    "MethodOf",
    "Model",
    "ModelledFunction",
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
    # Live objects.
    "class_attribute",
    "class_function",
    "found",
    "imported",
    "inherits",
    "innermost",
    "is_class",
    "layers",
    "wrapped_by",
    # Declared types.
    "accepts",
    "annotation_of",
    "as_langchain_parses",
    "choices_of",
    "class_annotations",
    "coerced",
    "entry_hazards",
    "expectation",
    "field_defaults",
    "has_fields",
    "kind_of",
    "labels_of",
    "model_expectations",
    "model_view",
    "options",
    "parsed_shape",
    "shape_for",
    "unknown_of",
]
