"""The user's own code that generated bodies call."""

import contextlib
import dataclasses
import enum
import functools
import types
import typing

LIMIT = 3
ERRORS = (KeyError, TypeError)
SETTINGS = types.SimpleNamespace(retries=2)
Field = enum.StrEnum("Field", ["late", "never", "blank", "made"])


class Color(str, enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Pair(typing.NamedTuple):
    left: int
    right: int


@dataclasses.dataclass
class Point:
    x: int
    y: int

    @property
    def total(self):
        return self.x + self.y

    def shift(self):
        self.x += 1


class Gauge:
    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, value):
        self._level = max(value, 0)


class Hollow:
    def __len__(self):
        return 0


class Agreeable:
    def __eq__(self, other):
        return True

    def __contains__(self, item):
        return True


class Lookalike(dict):
    def __missing__(self, key):
        return "x"

    def get(self, key, default=None):
        return "x"


class Holder:
    def __init__(self, held):
        self.held = held

    def __getitem__(self, key):
        return self.held[key]

    def __getattr__(self, key):
        return self.held[key]

    result = property(fset=lambda self, value: self.held.update(made=value))


class Journal(Hollow):
    """Its methods are named like a logger's and a list's, and do something else."""

    def errors(self, hook):
        hook()

    def append(self, item):
        pass


class Shield:
    def __init__(self, swallows):
        self.swallows, self.closed = swallows, False

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.closed = True
        return self.swallows


@contextlib.contextmanager
def forgiving():
    try:
        yield
    except Exception:
        pass


@contextlib.contextmanager
def timed():
    try:
        yield
    finally:
        pass


def skipped(function):
    return lambda: None


def quietly(function):
    @functools.wraps(function)
    def wrapper():
        return attempt(function)

    return wrapper


def repeated(times):
    return lambda function: lambda: [function() for _ in range(times)]


def attempt(function):
    try:
        return function()
    except Exception:
        return None


def doubled(value):
    return value * 2


def factorial(number):
    return number * factorial(number - 1) if number else 1


def evens(numbers):
    yield from (number for number in numbers if number % 2 == 0)


def fetch(mapping, key):
    return mapping[key]


def store(into, key):
    into[key] = 1
