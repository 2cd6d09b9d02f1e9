"""The ways in which model clients are told what class to parse a reply into.

A client is often not installed, or is made in a way that is not read. So these are known by what
the call is given: one of the user's own classes, under the name that the client's interface fixes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.libraries.introspection import is_class, is_installed
from burr_validate.interpreter.machine import Call
from burr_validate.terms.shapes import ANY, Shape, own_attributes
from burr_validate.terms.stand_in import StandIn


def parsed_shape(schema: Any) -> Shape:
    """The shape of a reply that is parsed into one of the user's classes. ANY for anything else."""
    if not is_class(schema) or is_installed(schema):
        return ANY
    is_record = hints.has_fields(schema) or hints.is_typed_dict(schema)
    return hints.shape_for(schema, parsed=True) if is_record else ANY


def as_langchain_parses(schema: Any, reply: Shape) -> Shape:
    """`with_structured_output` makes an instance only of a pydantic model, and else a dict."""
    if reply is ANY or not hasattr(schema, "__dataclass_fields__"):
        return reply
    keys = dict.fromkeys(reply.attributes, ANY)
    return Shape(dict, keys=keys, closed=True, independent=True, parsed=True)


def _holding(**attributes: Shape) -> Shape:
    return Shape(object, attributes=attributes, independent=True)


def runnable(reply: Shape) -> Shape:
    """LangChain's: it gives the reply, and so does a copy of it with other settings."""
    results = dict.fromkeys(("invoke", "ainvoke"), reply)
    shape = Shape(object, results=results)
    results.update(dict.fromkeys(("bind", "with_config", "with_fallbacks", "with_retry"), shape))
    return shape


def agent(reply: Shape) -> Shape:
    """Pydantic AI's: an agent whose runs hold the reply, or one such run."""
    run = _holding(output=reply)
    results = dict.fromkeys(("run", "run_sync"), run)
    return Shape(object, attributes=run.attributes, results=results, independent=True)


def _completion(reply: Shape) -> Shape:
    """OpenAI's completion, or LangChain's agent, whose last state holds the reply."""
    choices = Shape(list, item=_holding(message=_holding(parsed=reply)), independent=True)
    ended = Shape(dict, keys={"structured_response": reply}, independent=True)
    results = dict.fromkeys(("invoke", "ainvoke"), ended)
    return Shape(object, attributes={"choices": choices}, results=results, independent=True)


# `response_model` gives the reply itself, in Instructor and its followers, but not with these.
_NOT_ONE_REPLY = ("create_iterable", "create_partial", "create_with_completion")
# By keyword, the shape of the call's result, given that of the reply.
_BY_KEYWORD: dict[str, Callable[[Shape], Shape]] = {
    "output_type": agent,
    "response_format": _completion,
    "text_format": lambda reply: _holding(output_parsed=reply),
}


def result_shape(method: str, args: Sequence[Any], named: Mapping[str, Any]) -> Shape:
    """The shape of what an unread call gives, if it is told of a class to parse into.

    The arguments are live values. `method` is empty for a call of anything else.
    """
    if method == "with_structured_output" and named.get("include_raw", False) is False:
        for value in (*args, *named.values()):
            if (reply := parsed_shape(value)) is not ANY:
                return runnable(as_langchain_parses(value, reply))
    if named.get("stream", False) is not False:
        return ANY
    if method[:1].islower() and method not in _NOT_ONE_REPLY:  # Else it makes a client.
        if (reply := parsed_shape(named.get("response_model"))) is not ANY:
            return reply
    for name in _BY_KEYWORD.keys() & named.keys():
        if (reply := parsed_shape(named[name])) is not ANY:
            return _BY_KEYWORD[name](reply)
    return ANY


def call_shape(method: str, call: Call) -> Shape:
    """The same for a call in a body."""
    if not any(each.op == "live" for each in call.values()):
        return ANY
    named = {n: v.tag if v.op == "const" else v.held for n, v in call.keywords.entries.items()}
    return result_shape(method, [each.held for each in call.args], named)


def stand_in_shape(stand_in: StandIn) -> Shape:
    """The same for what a library that is not installed was asked for on import."""
    made_by = own_attributes(stand_in).get("_made_by")
    return ANY if made_by is None else result_shape(*made_by)
