"""Chat messages as terms: what a list of them holds, and whether one calls a tool."""

from collections.abc import Collection, Iterator

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from burr_validate.interpreter.api import made, unknown_of
from burr_validate.terms.algebra import add, append, attribute, is_absent, item, truthy
from burr_validate.terms.functions import IsInstance, class_of
from burr_validate.terms.logic import all_of, any_of, cases, choose, conjuncts, negate, spread
from burr_validate.terms.needs import HAS_ATTRIBUTE
from burr_validate.terms.term import (
    ABSENT,
    NONE,
    PathCondition,
    Term,
    const,
    leaves,
    lost,
    parts,
    sequence,
    symbol,
)

_LARGEST_FIELD = 20
_MOST_CASES = 16
_ROLES: dict[str, type] = {
    "ai": AIMessage,
    "assistant": AIMessage,
    "human": HumanMessage,
    "user": HumanMessage,
    "system": SystemMessage,
    "developer": SystemMessage,
    "tool": ToolMessage,
}


def is_message(value: Term) -> bool:
    return issubclass(class_of(value) or object, BaseMessage)


def is_stored(value: Term, lists: Collection[str]) -> bool:
    """Whether it is one of the messages that these keys hold."""
    if value.op != "item" or value.args[1].kind is not int:
        return False
    return value.args[0].op == "key" and value.args[0].tag in lists


def message_class(value: Term) -> type | None:
    """The class of the message that LangChain makes of a value. None if that is not known."""
    if is_message(value):
        return class_of(value)
    if value.kind is str:
        return HumanMessage
    role = None
    if value.op == "tuple" and value.args:
        role = value.args[0]
    elif value.op == "dict":
        fields = dict(zip(value.tag, value.args))
        role = fields.get("role") or fields.get("type")
    return _ROLES.get(role.tag) if role and role.op == "const" else None


def _each_message(value: Term) -> Iterator[Term]:
    for option in leaves(value):
        if option.op == "list":
            yield from (each for member in option.args for each in leaves(member))
        else:
            yield option


def may_answer(value: Term) -> bool:
    """Whether a message, or a list of them, may hold a tool's answer."""
    classes = (message_class(each) or object for each in _each_message(value))
    return not all(issubclass(cls, (AIMessage, HumanMessage, SystemMessage)) for cls in classes)


def may_replace(value: Term) -> bool:
    """Whether `add_messages` may take one of them for a new version of an earlier message."""
    for each in _each_message(value):
        if each.op in ("dict", "object"):
            fields = dict(zip(each.tag, each.args)) if each.op == "dict" else each.fields
            if fields.get("id", NONE) is not NONE:
                return True
        elif each.op != "tuple" and issubclass(message_class(each) or AIMessage, AIMessage):
            return True
    return False


def histories(value: Term, when: PathCondition = ()) -> Iterator[tuple[PathCondition, str]]:
    """Each key whose messages are all in this list, with no answer of a tool after them."""
    for conditions, option in cases(value, when):
        if option.op == "key":
            yield conditions, option.tag
        elif option.op == "pure" and option.tag is list and option.args:
            yield from histories(option.args[0], conditions)
        elif option.op in ("+", "append"):
            before, after = option.args
            if option.op == "+":
                yield from histories(after, conditions)
            if not may_answer(after):
                yield from histories(before, conditions)


def with_messages(old: Term, new: Term) -> Term:
    """`add_messages`: new messages are appended, and those that are there already are kept."""
    if new.op == "ite":
        is_small = len(leaves(new)) <= _MOST_CASES
        return spread(new, lambda each: with_messages(old, each)) if is_small else lost(list)
    if new == old or (new.op == "mutated" and new.args[0] == old):
        return old
    if new.op == "lost":  # It may be a removal.
        return lost(list)
    if new.op == "append":
        return append(with_messages(old, new.args[0]), _stored(new.args[1]))
    if new.op == "list":
        for each in new.args:
            old = lost(list) if each.op == "lost" else append(old, _stored(each))
        return old
    if new.op in ("dict", "tuple", "const", "symbol", "call") or new.kind is str or is_message(new):
        return append(old, _stored(new))
    return lost(list)


def as_messages(value: Term, converted: Collection[str]) -> Term:
    """What `add_messages` makes of a first value. The `converted` keys hold messages already."""
    if value.op == "ite":
        return spread(value, lambda each: as_messages(each, converted))
    if value.op == "+":
        return add(*(as_messages(each, converted) for each in value.args))
    if value.op == "append":
        return append(as_messages(value.args[0], converted), _stored(value.args[1]))
    if value.op in ("list", "tuple", "dict") or value.kind is str or is_message(value):
        return with_messages(sequence("list", ()), value)
    if value.op == "key" and value.tag not in converted:
        return choose(is_absent(value), ABSENT, symbol(list))
    return value if value.keys <= {*converted} else symbol(list)


def _stored(message: Term) -> Term:
    """A text, a pair or a dict is converted, so only a message stays what it is."""
    if message.op == "ite":
        return spread(message, _stored)
    if message.op == "object" and is_message(message):
        if message.fields.get("id", NONE).keys:  # It takes the place of an earlier one.
            return symbol()
        # Its text is seldom tested, and would make a term grow with each round of a loop.
        return made(message.cls, {n: _small(value) for n, value in message.fields.items()})
    if message.op in ("tuple", "dict") and (cls := message_class(message)):
        return unknown_of(cls)
    is_reply = message.op in ("symbol", "call") and (is_message(message) or not class_of(message))
    return message if is_reply and not message.keys else symbol()


def _small(value: Term) -> Term:
    return symbol(value.kind) if value.keys or value.size > _LARGEST_FIELD else value


def last_calls(messages: Term) -> Term:
    """Whether the last of the messages calls a tool."""
    return truthy(attribute(item(messages, const(-1)), "tool_calls"))


def is_calls(term: Term) -> bool:
    return term.op == "attr" and term.tag == "tool_calls"


def plainer(test: Term) -> Term:
    """The many ways to ask whether a message calls a tool, as one test.

    Two different tests on one unknown value prove nothing together. But a message with tool calls
    is always an `AIMessage` and has that attribute, so beside that test the others can go.
    """
    return _plain(test, ()) if test.size > 4 and any(map(is_calls, parts(test))) else test


def _plain(test: Term, known: tuple[Term, ...]) -> Term:
    op, args = test.op, test.args
    if op == "not":
        return negate(_plain(args[0], known))
    if op == "or":
        return any_of(_plain(each, known) for each in args)
    if op == "ite" and negate(args[0]) in known:
        return _plain(args[2], known)
    if op == "<" and args[0] == const(0) and args[1].op == "len" and is_calls(args[1].args[0]):
        return truthy(args[1].args[0])
    if op != "and":
        return test
    tests = conjuncts(_plain(each, (*known, *args)) for each in args)
    calling = [t.args[0].args[0] for t in tests if t.op == "truthy" and is_calls(t.args[0])]
    return all_of(each for each in tests if not (_is_implied(each) and each.args[0] in calling))


def _is_implied(test: Term) -> bool:
    if test.op != "pure":
        return False
    if test.tag is HAS_ATTRIBUTE:
        return test.args[1:] == (const("tool_calls"),)
    return isinstance(test.tag, IsInstance) and AIMessage in test.tag.classes
