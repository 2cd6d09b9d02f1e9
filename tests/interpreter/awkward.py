"""Awkward Python. Each `holds_` function is true, and raises nothing, for every state it is given.

The state has a text `text`, a whole number `n`, a list of texts `items` and a dict `doc`.
"""

import argparse
import array
import bisect
import collections
import contextlib
import contextvars
import copy
import dataclasses
import datetime
import decimal
import enum
import functools
import heapq
import io
import itertools
import json
import math
import operator
import os
import platform
import queue
import random
import re
import string
import sys
import tempfile
import threading
import time
import types
import typing
import uuid
import weakref
from pathlib import Path
from unittest.mock import Mock

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, computed_field

ask = Mock(return_value="an answer")


@dataclasses.dataclass
class Tally:
    count: int = 0
    names: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Quiet:
    source: str
    level: int = 1


class Louder(Quiet):
    def __init__(self):
        super().__init__("loud", level=2)


@dataclasses.dataclass
class Derived:
    size: int
    double: int = dataclasses.field(init=False)
    scale: dataclasses.InitVar[int] = 2

    def __post_init__(self, scale):
        self.double = self.size * scale


@dataclasses.dataclass(order=True)
class Ranked:
    rank: int
    label: str = dataclasses.field(default="", compare=False)


class Order(BaseModel):
    item: str = "tea"
    tags: set[str] = Field(default_factory=set)
    count: int = 0
    _seen: bool = PrivateAttr(default=True)

    @computed_field
    def loud(self) -> str:
        return self.item.upper()


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Point(typing.NamedTuple):
    x: int
    y: int = 0


class Always:
    def __eq__(self, other):
        return True

    __hash__ = None


class Bag:
    def __init__(self):
        self.things = []

    def __iadd__(self, thing):
        self.things.append(thing)
        return self

    def __str__(self):
        return "bag"

    def __neg__(self):
        return 1

    def __getitem__(self, at):
        return self.things[at]


class Lenient(dict):
    def __missing__(self, key):
        return "?"


class Counted:
    made = 0

    def __init__(self):
        type(self).made += 1


class Single:
    one = None

    def __new__(cls):
        if cls.one is None:
            cls.one = super().__new__(cls)
            cls.one.ready = True
        return cls.one


class Cached:
    @functools.cached_property
    def things(self):
        return []


class Switch:
    on = False


class Failure(Exception):
    def __init__(self, code):
        super().__init__(code)
        self.code = code


SETTINGS = types.SimpleNamespace(strict=False, limit=3)
ARGUMENTS = argparse.Namespace(verbose=True, depth=2)
LOCAL = threading.local()
VARIABLE = contextvars.ContextVar("variable", default=True)
ORDERED = collections.OrderedDict(a=1)
FROZEN = types.MappingProxyType({"a": 1})
CHAINED = collections.ChainMap({"a": 1}, {"b": 2})
RECENT = collections.deque([1, 2], maxlen=2)
TABLE = {"on": False}
NESTED = {"flags": {"on": False}}
MEMBERS = {"a"}
SWITCH = Switch()
SENTINEL = object()
COUNTER = itertools.count(1)
EVENT = threading.Event()


def turn_on(table):
    table["on"] = True


def remembering(seen=[]):
    seen.append(1)
    return len(seen)


@functools.lru_cache
def shared_list():
    return []


@functools.singledispatch
def kind_of(value):
    return "other"


@kind_of.register
def _(value: int):
    return "number"


# Sets.


def holds_set_discard(state):
    left = {"a", "b"}
    left.discard("a")
    return "a" not in left


def holds_set_intersection_update(state):
    left = {"a", "b"}
    left.intersection_update({"b"})
    return "a" not in left


def holds_set_symmetric_difference_update(state):
    left = {"a"}
    left.symmetric_difference_update({"b"})
    return "b" in left


def holds_set_or_through_an_alias(state):
    first = {"a"}
    second = first
    second |= {"b"}
    return "b" in first


def holds_set_minus_through_an_alias(state):
    first = {"a", "b"}
    second = first
    second -= {"b"}
    return "b" not in first


def holds_set_changed_by_a_helper(state):
    def drop(names):
        names &= {"a"}

    names = {"a", "b"}
    drop(names)
    return "b" not in names


def holds_set_has_no_repeats(state):
    return len({state["text"], state["text"]}) == 1 and len({1, 1.0, True}) == 1


def holds_set_of_a_list_loops_once(state):
    passes = 0
    for _ in set(["a", "a"]):
        passes += 1
    return passes == 1


def holds_set_comprehension(state):
    return len({each % 2 for each in (1, 3, 5)}) == 1


def holds_set_comprehension_takes_add(state):
    names = {each for each in ("a", "b")}
    names.add("c")
    return "c" in names and isinstance(names, set) and names == {"a", "b", "c"}


def holds_set_difference_is_a_set(state):
    return {"a", "b"} - {"a"} == {"b"} and {"a", "b"} & {"a"} == {"a"}


def holds_set_of_keys_loses_one(state):
    names = set(state)
    names.discard("text")
    return "text" not in names


def holds_proper_subset(state):
    return {"a"} < {"a", "b"} and not {"a"} > {"b"}


def holds_frozenset_is_no_set(state):
    return not isinstance(frozenset("a"), set)


def holds_set_is_not_longer(state):
    return len(set(state["items"])) <= len(state["items"])


def holds_set_added_to(state):
    seen = set(state["items"])
    seen.add("x")
    return "x" in seen and len(seen) > 0


def holds_set_of_a_model(state):
    order = Order(tags=["a", "a"])
    order.tags.add("b")
    return len(order.tags) == 2


# Lists, tuples and dicts.


def holds_list_times_through_an_alias(state):
    first = [1]
    second = first
    second *= 2
    return len(first) == 2


def holds_list_plus_tuple(state):
    first = [1]
    second = first
    second += (2,)
    return first == [1, 2]


def holds_rows_that_are_one_list(state):
    rows = [[]] * 2
    rows[0].append(1)
    return len(rows[1]) == 1


def holds_slice_assignment(state):
    items = [1, 2, 3]
    items[:] = []
    return not items


def holds_slice_deletion(state):
    items = [state["text"], ask()]
    del items[:]
    return not items


def holds_remove_from_a_list(state):
    items = [ask()]
    items.remove(items[0])
    return not items


def holds_list_changed_while_it_is_looped_over(state):
    items, passes = [1], 0
    for each in items:
        passes += 1
        if each < 3:
            items.append(each + 1)
    return passes == 3


def holds_values_of_fromkeys_are_one_list(state):
    table = dict.fromkeys("ab", [])
    table["a"].append(1)
    return bool(table["b"])


def holds_view_follows_its_dict(state):
    table = {}
    values = table.values()
    table["a"] = 1
    return len(values) == 1


def holds_keys_are_no_dict(state):
    return {"a": 1}.keys() == {"a"} and not isinstance({"a": 1}.keys(), dict)


def holds_order_of_keys_after_a_delete(state):
    table = {"a": 1, "b": 2}
    del table["a"]
    table["a"] = 3
    return list(table)[0] == "b"


def holds_move_to_end(state):
    table = collections.OrderedDict(a=1, b=2)
    table.move_to_end("a")
    return next(iter(table)) == "b"


def holds_popitem(state):
    table = {"a": 1}
    table.popitem()
    return not table


def holds_dunder_setitem(state):
    table = {}
    table.__setitem__("a", 1)
    return table["a"] == 1


def holds_unbound_update(state):
    table = {}
    dict.update(table, a=1)
    dict.__setitem__(table, "b", 2)
    return table["a"] + table["b"] == 3


def holds_bound_append(state):
    items = [0]
    add = items.append
    add(1)
    return len(items) == 2


def holds_append_through_map(state):
    items = [0]
    list(map(items.append, (1, 2)))
    return len(items) == 3


def holds_append_handed_to_a_thread(state):
    items = [0]
    worker = threading.Thread(target=items.append, args=(1,))
    worker.start()
    worker.join()
    return len(items) == 2


def holds_closure_run_by_a_thread(state):
    done = {"it": False}
    worker = threading.Thread(target=lambda: done.update(it=True))
    worker.start()
    worker.join()
    return done["it"]


def holds_helper_run_by_a_thread(state):
    done = {"on": False}
    worker = threading.Thread(target=turn_on, args=(done,))
    worker.start()
    worker.join()
    return done["on"]


def holds_methodcaller(state):
    items = [0]
    operator.methodcaller("append", 1)(items)
    return len(items) == 2


def holds_operator_iadd(state):
    items = [0]
    operator.iadd(items, [1])
    return len(items) == 2


def holds_reduce_with_or(state):
    return functools.reduce(operator.or_, [{"a": 1}, {"b": 2}])["b"] == 2


def holds_heap(state):
    heap = [3]
    heapq.heappush(heap, state["n"])
    return len(heap) == 2 and heap[0] <= 3


def holds_insort(state):
    items = [1, 3]
    bisect.insort(items, 2)
    return items[1] == 2


def holds_shuffle_keeps_the_length(state):
    items = [ask(), ask()]
    random.shuffle(items)
    return len(items) == 2


def holds_sorted_keeps_its_items(state):
    return sorted([state["n"], 100])[1] >= 100


def holds_sort_in_place(state):
    items = [{"n": 2}, {"n": 1}]
    items.sort(key=lambda each: each["n"])
    return items[0]["n"] == 1


def holds_item_changed_through_sorted(state):
    rows = [{"n": 2}, {"n": 1}]
    for row in sorted(rows, key=lambda each: each["n"]):
        row["seen"] = True
    return rows[0]["seen"]


def holds_item_changed_through_max(state):
    rows = [{"n": 2}, {"n": 1}]
    max(rows, key=lambda each: each["n"])["best"] = True
    return rows[0]["best"]


def holds_item_changed_through_a_computed_index(state):
    rows = [{"n": 2}]
    rows[state["n"] * 0]["seen"] = True
    return rows[0]["seen"]


def holds_item_changed_through_pairwise(state):
    rows = [{"n": 1}, {"n": 2}]
    for first, second in itertools.pairwise(rows):
        first["next"] = second["n"]
    return rows[0]["next"] == 2


def holds_item_changed_through_attrgetter(state):
    tally = Tally()
    operator.attrgetter("names")(tally).append("a")
    return bool(tally.names)


def holds_list_inside_a_tuple(state):
    pair = ([], 1)
    pair[0].append(1)
    return bool(pair[0])


def holds_tuple_plus_tuple(state):
    return isinstance(([], 1) + (2,), tuple) and (*state["items"], 1) != [*state["items"], 1]


def holds_copy_is_another_object(state):
    items = [1]
    return items is not items[:] and list(items) == items and id(items) == id(items)


def holds_deque_with_a_limit(state):
    recent = collections.deque([1, 2], maxlen=2)
    recent.append(3)
    return recent[0] == 2


def holds_deque_rotates(state):
    ring = collections.deque([1, 2])
    ring.rotate(1)
    ring.extendleft([0])
    return ring[1] == 2


def holds_deque_is_no_list(state):
    return collections.deque([1]) != [1] and not isinstance(collections.deque(), list)


def holds_counter(state):
    counts = collections.Counter()
    counts[state["text"]] += 1
    return counts["other"] == 0 and counts.total() == 1


def holds_counter_of_items(state):
    return all(count > 0 for count in collections.Counter(state["items"]).values())


def holds_defaultdict(state):
    groups = collections.defaultdict(list)
    groups["a"].append(ask())
    return len(groups["a"]) == 1


def holds_chain_map_writes_through(state):
    first = {"a": 0}
    collections.ChainMap(first, {})["a"] = 1
    return first["a"] == 1


def holds_dict_with_missing(state):
    return Lenient()["a"] == "?" and "{a}".format_map(Lenient()) == "?"


def holds_bytearray(state):
    data = bytearray(b"a")
    data += b"b"
    data.append(99)
    return len(data) == 3 and len(array.array("i", [1])) == 1


def holds_queue(state):
    waiting = queue.Queue()
    waiting.put(ask())
    return not waiting.empty()


def holds_buffer(state):
    buffer = io.StringIO()
    print("a", file=buffer)
    return bool(buffer.getvalue())


def holds_buffer_with_an_answer(state):
    buffer = io.StringIO(ask())
    buffer.write("a")
    return buffer.getvalue() != ""


def holds_json_makes_keys_texts(state):
    return "1" in json.loads(json.dumps({1: state["n"]}))


def holds_deep_copy_keeps_sharing(state):
    inner = []
    twin = copy.deepcopy([inner, inner])
    twin[0].append(1)
    return bool(twin[1])


def holds_iterator_is_used_up(state):
    pairs = zip("ab", "cd")
    list(pairs)
    return not list(pairs)


def holds_iterator_is_true(state):
    return bool(filter(None, [])) and bool(reversed([])) and bool(enumerate([]))


def holds_next_moves_on(state):
    numbers = enumerate("ab")
    next(numbers)
    return next(numbers)[0] == 1


def holds_zip_of_one_iterator(state):
    numbers = iter([1, 2, 3, 4])
    return list(zip(numbers, numbers)) == [(1, 2), (3, 4)]


def holds_groupby(state):
    return all(list(group) for _, group in itertools.groupby(state["items"]))


def holds_range_is_no_tuple(state):
    return range(2) != (0, 1)


def holds_member_of_its_own_list(state):
    return all(each in state["items"] for each in state["items"])


def holds_key_of_its_own_dict(state):
    return all(name in state["doc"] for name in state["doc"])


def holds_slice_is_short(state):
    return len(state["items"][:2]) <= 2


def holds_filtered_list_is_not_longer(state):
    return len([each for each in state["items"] if each]) <= len(state["items"])


def holds_every_item_passed_the_filter(state):
    kept = [each for each in state["items"] if each.startswith("a")]
    return not kept or kept[0].startswith("a")


def holds_count_of_a_loop(state):
    count = 0
    for _ in state["items"]:
        count += 1
    return count == len(state["items"])


# Texts and numbers.


def holds_split_gives_something(state):
    return bool(state["text"].split(","))


def holds_split_of_an_answer(state):
    return len(ask().split("\n")) >= 1


def holds_loop_over_a_split_runs(state):
    last = None
    for last in ask().split(","):
        pass
    return last is not None


def holds_split_at_a_mark_that_is_there(state):
    text = ask()
    return ":" not in text or len(text.split(":", 1)) == 2


def holds_partition_has_three_parts(state):
    return len(ask().partition(":")) == 3


def holds_lower_has_no_capitals(state):
    return ask().lower() != "YES" and "A" not in state["text"].lower()


def holds_strip_leaves_no_space(state):
    return not ask().strip().startswith(" ")


def holds_strip_is_not_longer(state):
    return len(state["text"].strip()) <= len(state["text"])


def holds_replace_takes_all(state):
    return "," not in ask().replace(",", "")


def holds_text_starts_with_nothing(state):
    return ask().startswith("") and "" in state["text"]


def holds_prefix_implies_containing(state):
    text = state["text"]
    return not text.startswith("ab") or "a" in text


def holds_find_agrees_with_in(state):
    text = ask()
    return ("a" in text) == (text.find("a") >= 0)


def holds_count_is_not_negative(state):
    return ask().count("a") >= 0


def holds_join_of_two(state):
    return bool(", ".join([ask(), ask()]))


def holds_text_of_a_number(state):
    return bool(str(state["n"] + 1)) and bool(repr(ask())) and bool(json.dumps(state["doc"]))


def holds_padding(state):
    return len(state["text"].zfill(3)) >= 3 and len(f"{state['text']:>3}") >= 3


def holds_sum_of_texts(state):
    return len("a" + ask()) > 0 and ("a" + state["text"])[0] == "a"


def holds_pattern_that_always_matches(state):
    return re.match(r"\s*", ask()) is not None and bool(re.split(",", state["text"]))


def holds_group_of_a_match(state):
    found = re.search(r"(\d+)", ask())
    return found is None or found.group(1).isdigit()


def holds_absolute_value(state):
    return abs(state["n"]) >= 0


def holds_square(state):
    return state["n"] * state["n"] >= 0


def holds_remainder(state):
    return state["n"] % 2 in (0, 1) and len(ask()) % 3 < 3


def holds_clamp(state):
    return 0 <= max(0, min(state["n"], 10)) <= 10


def holds_max_with_one(state):
    return max(len(ask()), 1) != 0


def holds_doubling_is_even(state):
    return (state["n"] * 2) % 2 == 0


def holds_number_minus_itself(state):
    return state["n"] - state["n"] == 0 and state["n"] + 1 > state["n"]


def holds_sum_of_lengths(state):
    return sum(len(each) for each in state["items"]) >= 0


def holds_not_a_number(state):
    value = float("nan")
    return value != value and math.isnan(value)


def holds_floats_do_not_add_up(state):
    return 0.1 + 0.2 != 0.3 and decimal.Decimal("0.1") * 3 == decimal.Decimal("0.3")


def holds_bool_is_a_number(state):
    return isinstance(True, int) and type(True) is not int and (state["n"] > 0) + 1 >= 1


def holds_type_is_not_a_base(state):
    return type(state["n"] > 0) is not int


def holds_random_range(state):
    return random.randrange(3) < 3 and 1 <= random.uniform(1, 2) <= 2


def holds_sample_has_its_size(state):
    return len(random.sample([1, 2, 3], 2)) == 2


def holds_time_goes_on(state):
    start = time.monotonic()
    return time.monotonic() - start >= 0


def holds_later_time(state):
    now = datetime.datetime.now()
    return now + datetime.timedelta(days=1) > now and now.year > 2000


def holds_identifier_has_its_length(state):
    return len(uuid.uuid4().hex) == 32 and uuid.uuid4() != uuid.uuid4()


def holds_letters(state):
    return "a" in string.ascii_letters and bool(os.path.join("a", state["text"]))


def holds_name_of_a_path(state):
    return Path(state["text"] + "x.txt").suffix == ".txt"


# Settings, the platform and module-level objects.


def holds_python_version(state):
    return sys.version_info >= (3, 9)


def holds_python_major(state):
    return sys.version_info.major == 3 and sys.version_info[:2] > (3, 0)


def holds_python_by_name(state):
    return platform.python_version().startswith("3") and sys.getrecursionlimit() > 10


def holds_imported_module(state):
    return "json" in sys.modules and hasattr(json, "loads") and not typing.TYPE_CHECKING


def holds_module_lacks_a_name(state):
    return not hasattr(json, "parse") and getattr(math, "nothing", None) is None


def holds_namespace_setting(state):
    return SETTINGS.limit == 3 and vars(SETTINGS)["limit"] == 3


def holds_namespace_set_and_read(state):
    SETTINGS.strict = True
    return SETTINGS.strict


def holds_parsed_arguments(state):
    return ARGUMENTS.verbose and ARGUMENTS.depth > 1


def holds_namespace_made_here(state):
    options = argparse.Namespace(on=True)
    return options.on


def holds_thread_local(state):
    LOCAL.user = "ada"
    return LOCAL.user == "ada"


def holds_context_variable(state):
    return VARIABLE.get()


def holds_context_variable_set_here(state):
    token = VARIABLE.set(ask())
    try:
        return VARIABLE.get() is not None
    finally:
        VARIABLE.reset(token)


def holds_ordered_settings(state):
    return ORDERED["a"] == 1 and "a" in ORDERED and ORDERED.get("a") == 1


def holds_frozen_settings(state):
    return FROZEN["a"] == 1 and FROZEN.get("b") is None


def holds_chained_settings(state):
    return CHAINED["b"] == 2


def holds_loop_over_a_live_deque(state):
    return bool([each for each in RECENT]) and len(RECENT) == 2


def holds_table_changed_by_a_helper(state):
    turn_on(TABLE)
    return TABLE["on"]


def holds_table_changed_through_an_alias(state):
    flags = NESTED["flags"]
    flags["on"] = True
    return NESTED["flags"]["on"]


def holds_module_set_changed_here(state):
    MEMBERS.add("b")
    return "b" in MEMBERS


def holds_attribute_set_by_name(state):
    setattr(SWITCH, "on", True)
    return SWITCH.on


def holds_environment_set_here(state):
    os.environ["AWKWARD_FLAG"] = "1"
    try:
        return os.getenv("AWKWARD_FLAG") == "1"
    finally:
        del os.environ["AWKWARD_FLAG"]


def holds_global_set_by_name(state):
    globals()["SENTINEL"] = None
    return SENTINEL is None


def holds_event(state):
    EVENT.set()
    return EVENT.is_set()


def holds_counter_goes_up(state):
    return next(COUNTER) < next(COUNTER)


def holds_default_that_is_kept(state):
    remembering()
    return remembering() > 1


def holds_cached_list(state):
    shared_list().append(1)
    return bool(shared_list())


def holds_file_written_here(state):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "note")
        path.write_text("a")
        return path.exists()


def holds_dispatch(state):
    return kind_of(1) == "number"


# Objects.


def holds_dataclass_under_its_own_init(state):
    return Louder().level == 2


def holds_field_set_after_init(state):
    return Derived(2).double == 4 and Derived(2, 3).double == 6


def holds_ordered_dataclass(state):
    return Ranked(1) < Ranked(2) and Ranked(1, "a") == Ranked(1, "b")


def holds_replace_runs_post_init(state):
    return dataclasses.replace(Derived(1), size=3, scale=2).double == 6


def holds_fields_of_a_dataclass(state):
    return len(dataclasses.fields(Tally())) == 2 and dataclasses.astuple(Tally())[0] == 0


def holds_objects_differ(state):
    return Bag() != Bag() and Switch() not in [Switch()]


def holds_own_equality(state):
    return 1 == Always() and Always() in [1] and Always() == None  # noqa: E711


def holds_own_plus_in_place(state):
    bag = other = Bag()
    bag += "a"
    return bool(other.things)


def holds_own_text(state):
    return str(Bag()) == "bag" and f"{Bag()}" == "bag" and -Bag() == 1


def holds_iteration_by_index(state):
    bag = Bag()
    bag.things.append(1)
    return list(bag) == [1] and 1 in bag


def holds_class_counter(state):
    before = Counted.made
    Counted()
    return Counted.made == before + 1


def holds_singleton(state):
    return Single() is Single() and Single().ready


def holds_cached_property(state):
    cached = Cached()
    cached.things.append(1)
    return bool(cached.things)


def holds_attribute_of_a_function(state):
    def mark():
        mark.called = True

    mark.called = False
    mark()
    return mark.called


def holds_attribute_of_an_error(state):
    try:
        raise Failure(3)
    except Failure as error:
        return error.code == 3


def holds_text_of_an_error(state):
    try:
        raise ValueError("limit")
    except ValueError as error:
        return "limit" in str(error) and error.args[0] == "limit"


def holds_empty_error(state):
    return not str(ValueError())


def holds_private_attribute(state):
    return Order()._seen


def holds_computed_field(state):
    return Order().model_dump()["loud"] == "TEA" and Order().loud == "TEA"


def holds_fields_that_were_set(state):
    return "count" not in Order(item="a").model_fields_set


def holds_model_converts(state):
    return Order(count="3").count == 3 and Order.model_construct(count="3").count == "3"


def holds_model_iterates(state):
    return dict(Order())["item"] == "tea" and Order() == Order()


def holds_named_tuple(state):
    x, y = Point(1)
    return Point(1) == (1, 0) and len(Point(1)) == 2 and y == 0 and Point._fields == ("x", "y")


def holds_enum(state):
    return len(Colour) == 2 and Colour.RED in Colour and "RED" in Colour.__members__


def holds_flags(state):
    return Access.READ in Access.READ | Access.WRITE and not Access.READ & Access.WRITE


def holds_number_enum(state):
    return Level.LOW + 1 == Level.HIGH and Level(2) > 1


def holds_weak_reference(state):
    bag = Bag()
    weakref.ref(bag)().things.append(1)
    return bool(bag.things)


def holds_late_binding(state):
    makers = [lambda: each for each in (1, 2)]
    return makers[0]() == 2


# What a `try` block raises.


def holds_int_of_a_word_raises(state):
    try:
        int("many")
    except ValueError:
        return True
    return False


def holds_int_of_digits_does_not_raise(state):
    try:
        return int(str(state["n"])) == state["n"]
    except ValueError:
        return False


def holds_int_after_a_test(state):
    text = ask()
    try:
        return not text.isdecimal() or int(text) >= 0
    except ValueError:
        return False


def holds_adding_a_text_raises(state):
    try:
        1 + "a"
    except TypeError:
        return True
    return False


def holds_unpacking_raises(state):
    try:
        _, _ = [1]
    except ValueError:
        return True
    return False


def holds_remove_raises(state):
    try:
        [1].remove(2)
    except ValueError:
        return True
    return False


def holds_pop_of_nothing_raises(state):
    try:
        [].pop()
    except IndexError:
        return True
    return False


def holds_set_remove_raises(state):
    try:
        {"a"}.remove("b")
    except KeyError:
        return True
    return False


def holds_next_of_nothing_raises(state):
    try:
        next(iter([]))
    except StopIteration:
        return True
    return False


def holds_remainder_by_zero_raises(state):
    try:
        state["n"] % 0
    except ZeroDivisionError:
        return True
    return False


def holds_hash_of_a_list_raises(state):
    try:
        hash([])
    except TypeError:
        return True
    return False


def holds_attribute_of_none_raises(state):
    value = None
    try:
        value.name
    except AttributeError:
        return True
    return False


def holds_unknown_name_raises(state):
    try:
        unicode  # noqa: F821
    except NameError:
        return True
    return False


def holds_wrong_arguments_raise(state):
    try:
        turn_on({}, 1)
    except TypeError:
        return True
    return False


def holds_validation_raises(state):
    try:
        Order(count="many")
    except ValidationError:
        return True
    return False


def holds_validation_does_not_raise(state):
    try:
        return Order.model_validate({"item": str(ask())}).count == 0
    except ValidationError:
        return False


def holds_frozen_assignment_raises(state):
    try:
        Point(1).x = 2
    except AttributeError:
        return True
    return False


def holds_missing_module_raises(state):
    try:
        import no_such_module_anywhere  # noqa: F401
    except Exception:
        return True
    return False


def holds_harmless_calls_do_not_raise(state):
    try:
        Tally().names.append(str(uuid.uuid4()))
        os.getcwd(), time.time(), threading.Lock(), sys.getsizeof(state["n"])
    except ValueError:
        return False
    return True


def holds_comparing_unlike_values_raises(state):
    with contextlib.suppress(TypeError):
        return None < 1
    return True


def holds_dumping_a_set_raises(state):
    try:
        json.dumps({"a": {state["n"]}})
    except TypeError:
        return True
    return False
