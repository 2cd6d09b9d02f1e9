"""States what each step does with chat messages, for the rules on conversations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage

from burr_validate.frameworks.langgraph import messages
from burr_validate.frameworks.langgraph.schemas import Schemas
from burr_validate.model.workflow import Chat, Step
from burr_validate.terms.algebra import item
from burr_validate.terms.logic import all_of, any_of, cases, conjuncts
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, TRUE, Term, const, key, leaves, parts

_LAST = const(-1)


def conversations(schemas: Schemas, steps: Iterable[Step]) -> frozenset[str]:
    """The keys that hold messages, by their type, their reducer, or what is done with them."""
    found = {
        name
        for name, channel in schemas.channels.items()
        if channel.merges_messages or any(map(_names_messages, get_args(schemas.type_of(name))))
    }
    for step in steps:
        found.update(chat.key for chat in step.chats)
        for write in step.writes:
            items = write.value.args if write.value.op == "list" else ()
            if any(map(_is_plainly_a_message, items)):
                found.add(write.key)
    return frozenset(found & schemas.channels.keys())


def _is_plainly_a_message(value: Term) -> bool:
    """A pair or a dict with the role "user" may well be something else."""
    if value.op == "dict":
        return "content" in value.tag and messages.message_class(value) is not None
    return messages.is_message(value) or messages.message_class(value) is AIMessage


def _names_messages(annotation: Any) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, BaseMessage):
        return True
    return any(map(_names_messages, get_args(annotation)))


def sends(sent: Mapping[str, Sequence[Term]]) -> list[Chat]:
    return [Chat(name, any_of(when)) for name, when in sent.items()]


def completed(step: Step, schemas: Schemas, names: Iterable[str]) -> list[Chat]:
    """The step's chats, once it is wired."""
    known = {chat.key: chat for chat in step.chats}
    found = []
    for name in sorted(names):
        chat = known.get(name, Chat(name))
        chat = chat._replace(
            sends=any_of((chat.sends, _sent_inside(step, name))),
            calls=_calls(step, name),
            settles=any_of((chat.settles, _settles(step, name, schemas))),
        )
        if chat != Chat(name):
            found.append(chat)
    return found


def _sent_inside(step: Step, name: str) -> Term:
    """When the first step of a sub-graph gives the messages to a model."""
    found = []
    for child in step.children:
        inner, forks = child.workflow, child.workflow.start.forks if child.workflow.start else ()
        if len(forks) != 1 or forks[0].kind != "edge" or inner.halts:
            continue
        for first in forks[0].routes[0].targets:
            for chat in inner.steps[first].chats:
                for when, source in messages.histories(inner.initial_value(chat.key), child.when):
                    if source == name:
                        found.append(all_of((*when, substitute(chat.sends, inner.initial_value))))
    return any_of(found)


def _settles(step: Step, name: str, schemas: Schemas) -> Term:
    channel = schemas.channels[name]
    if step.gaps or step.open is not FALSE or any(c.outputs is not None for c in step.children):
        return TRUE
    if any(part.op in ("mutated", "lost") for part in leaves(step.changes.get(name) or key(name))):
        return TRUE
    only_adds = channel.merges_messages or channel.adds
    return any_of(
        all_of(write.when)
        for write in step.writes
        if write.key == name
        and write.value != key(name)
        and (
            write.replaces
            or not only_adds
            or messages.may_answer(write.value)
            or messages.may_replace(write.value)
        )
    )


def _calls(step: Step, name: str) -> Term:
    """When the step leaves a tool call, by the user's own test on the way out of it."""
    tests = [
        (route.test, fork.after)
        for fork in step.forks
        if fork.drawn or fork.kind == "jump"  # The user wrote it.
        for route in fork.routes
        if route.targets and route.test.size > 2
    ]
    tests = [each for each in tests if any(map(messages.is_calls, parts(each[0])))]
    if not tests:
        return FALSE
    now = step.after(name) or key(name)
    found = []
    for when, held in cases(now):
        last = item(held, _LAST)
        if last.op == "lost" or last.op == "object":
            continue
        calls = messages.last_calls(held)
        after = {**step.changes, name: held}
        for test, is_after in tests:
            on_entry = messages.plainer(substitute(test, after.get)) if is_after else test
            if _is_one_reply(step, name) and calls in parts(on_entry):
                found.append(all_of((*when, calls)))
            elif {*conjuncts([calls])} <= {*conjuncts([on_entry])}:
                found.append(all_of((*when, on_entry)))
    return any_of(found)


def _is_one_reply(step: Step, name: str) -> bool:
    """Whether the step always asks the same model, which may then call a tool at any time."""
    writes = [write for write in step.writes if write.key == name]
    if len(writes) != 1 or not any(c.key == name and c.sends is not FALSE for c in step.chats):
        return False
    return not any(part.op == "ite" for part in parts(writes[0].value))
