"""Functions of the standard library whose result depends on their arguments alone.

One mechanism serves them all: the call becomes a term, which is worked out by the real function
as soon as its arguments are known.
"""

import functools
import hashlib
import math
from dataclasses import dataclass
from types import BuiltinFunctionType, MethodDescriptorType
from typing import Any

from burr_validate.interpreter import access, objects, opaque, values
from burr_validate.interpreter.libraries.introspection import is_class
from burr_validate.interpreter.libraries.table import taking
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import InstanceOf, Rows
from burr_validate.terms import algebra
from burr_validate.terms.concrete import NotConcrete, called, is_pure_method
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.immutables import is_immutable_class
from burr_validate.terms.logic import spread
from burr_validate.terms.term import FALSE, FREE, TRUE, Term, is_ground, live, node, symbol

# Each module with the names that are pure.
_PURE = {
    "ast": "literal_eval",
    "base64": "b16decode b16encode b32decode b32encode b64decode b64encode standard_b64decode "
    "standard_b64encode urlsafe_b64decode urlsafe_b64encode",
    "binascii": "a2b_base64 a2b_hex b2a_base64 b2a_hex crc32 hexlify unhexlify",
    "bisect": "bisect_left bisect_right",
    "builtins": "abs ascii bin bytes chr complex divmod float format hex int max min oct ord pow "
    "range repr round sorted str sum",
    "calendar": "isleap monthrange weekday",
    "collections": "Counter",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "difflib": "SequenceMatcher get_close_matches ndiff unified_diff",
    "fnmatch": "filter fnmatch fnmatchcase",
    "fractions": "Fraction",
    "heapq": "merge nlargest nsmallest",
    "html": "escape unescape",
    "inspect": "cleandoc",
    "ipaddress": "ip_address ip_network",
    "itertools": "accumulate batched chain combinations combinations_with_replacement compress "
    "dropwhile filterfalse islice pairwise permutations product repeat starmap takewhile "
    "zip_longest",
    "json": "dumps loads",
    "keyword": "iskeyword",
    "math": " ".join(name for name in dir(math) if name not in ("comb", "factorial", "perm")),
    "operator": "abs add concat contains countOf eq floordiv ge gt le lt mod mul ne neg not_ sub "
    "truediv truth",
    "os.path": "basename commonpath commonprefix dirname isabs join normpath split splitext",
    "pathlib": "Path PurePath PurePosixPath PureWindowsPath",
    "re": "compile escape findall finditer split sub subn",
    "shlex": "join quote split",
    "statistics": "correlation covariance fmean geometric_mean harmonic_mean mean median "
    "median_high median_low mode multimode pstdev pvariance quantiles stdev variance",
    "string": "capwords",
    "struct": "calcsize pack unpack",
    "textwrap": "dedent fill indent shorten wrap",
    "tomllib": "loads",
    "unicodedata": "category combining east_asian_width is_normalized lookup name normalize",
    "urllib.parse": "parse_qs parse_qsl quote quote_plus "
    "unquote urlencode urljoin urlparse urlsplit",
    "uuid": "UUID uuid3 uuid5",
    "zlib": "adler32 crc32",
}
_HASHES = (hashlib.blake2b, hashlib.md5, hashlib.sha1, hashlib.sha256, hashlib.sha512)
_TEXT = frozenset(
    "ascii basename bin capwords chr cleandoc dedent dirname dumps escape fill format hex indent "
    "join normalize normpath oct quote quote_plus repr shorten str sub unescape unquote urlencode "
    "urljoin".split()
)
_LISTS = frozenset("findall get_close_matches nlargest nsmallest sorted wrap".split())
# Which arguments, counted from zero, cannot be None. It is the first unless this says otherwise.
_NEEDED: dict[str, tuple[int, ...]] = {
    **dict.fromkeys("builtins:ascii builtins:format builtins:repr builtins:str".split(), ()),
    **dict.fromkeys("collections:Counter json:dumps keyword:iskeyword shlex:quote".split(), ()),
    **dict.fromkeys("operator:eq operator:ne operator:not_ operator:truth".split(), ()),
    **dict.fromkeys("itertools:repeat itertools:filterfalse itertools:chain".split(), ()),
    **dict.fromkeys("urllib.parse:urlparse urllib.parse:urlsplit urllib.parse:urljoin".split(), ()),
    **dict.fromkeys(
        "urllib.parse:parse_qs urllib.parse:parse_qsl difflib:SequenceMatcher".split(), ()
    ),
    **dict.fromkeys("builtins:max builtins:min builtins:divmod builtins:pow".split(), (0, 1)),
    **dict.fromkeys("builtins:range re:findall re:finditer re:split".split(), (0, 1)),
    **dict.fromkeys("os.path:join pathlib:Path pathlib:PurePath".split(), (0, 1, 2)),
    **dict.fromkeys("re:sub re:subn".split(), (0, 2)),
}


@dataclass(frozen=True)
class WithKeywords(PureFunction):
    """A function whose last arguments are passed under these names."""

    function: Any
    names: tuple[str, ...] | None  # None where they are not all known.

    def __call__(self, *values: Any) -> Any:
        if self.names is None:
            raise NotConcrete
        count = len(values) - len(self.names)
        return called(self.function, [*values[:count]], **dict(zip(self.names, values[count:])))

    def is_unbounded(self, args: tuple[Term, ...]) -> bool:
        return self.function in (max, min, sorted) or self.function.__module__ == "re"


@dataclass(frozen=True)
class MethodCall(PureFunction):
    """The method of this name, of whichever known value comes first."""

    name: str

    def __call__(self, *values: Any, **keywords: Any) -> Any:
        if not is_pure_method(type(values[0]), self.name):
            raise NotConcrete
        return called(getattr(type(values[0]), self.name), [*values], **keywords)


def _unbound_method(m: Interpreter, call: Call) -> Term | None:
    """As in `map(str.strip, lines)`."""
    if call.callee.__objclass__ not in (str, bytes, list, dict, set):
        return None
    method = objects.BoundMethod(call.args[0], call.callee.__name__)
    return m.invoke(live(method), call._replace(args=call.args[1:]))


def _constructor(m: Interpreter, call: Call) -> Term | None:
    """Such as `date.fromisoformat`."""
    owner, name = call.callee.__self__, call.callee.__name__
    if not is_class(owner) or not (is_immutable_class(owner) or owner in (str, bytes, int)):
        return None
    if not is_pure_method(owner, name):
        return None
    for arg in call.args[:1]:
        values.needs_value(m, arg, call.node, f"passes it to `{name}`")
    return apply(m, call.callee, call, owner if owner is not str else None)


def _function(module: str, m: Interpreter, call: Call) -> Term:
    function, name = call.callee, call.callee.__name__.removeprefix("openssl_")
    needed = _NEEDED.get(f"{module}:{name}", (0,))
    if function is format and call.args[1:] and algebra.truthy(call.args[1]) is TRUE:
        needed = (0,)
    for arg in (call.args[at] for at in needed if at < len(call.args)):
        values.needs_value(m, arg, call.node, f"passes it to `{name}`")
    result = apply(m, function, call, _kind(function, module, name))
    is_container = module == "collections" or result.op == "list"
    return values.thaw(m, result, force=True) if is_container else result


def _kind(function: Any, module: str, name: str) -> type | None:
    if module == "itertools" or name in _LISTS:
        return list
    if module == "pathlib" and name in ("Path", "PurePath"):
        return type(function())
    if is_class(function) and function not in (float, range):
        return function
    return str if name in _TEXT else int if name == "ord" else None


def apply(m: Interpreter, function: Any, call: Call, kind: type | None) -> Term:
    """The call as a term. Inside a `try`, it raises just where the function does."""
    opaque.call_back(m, call)
    if kind is list and values.carries_state(m, call.values()):
        opaque.escape(m, call)  # The result may hold it.
    args = tuple([values.freeze(m, value) for value in call.values()])
    if call.keywords.entries or not (call.complete and call.keywords.closed):
        is_known = call.complete and call.keywords.closed
        function = WithKeywords(function, tuple(call.keywords.entries) if is_known else None)
    if any(arg.op == "live" for arg in args) and any(arg.flags == FREE for arg in args):
        args = tuple([symbol() if arg.op == "live" else arg for arg in args])  # Such as a `key`.
    result = algebra.pure(function, args, kind)
    if m.attempts and args and (kind is not str or all(map(is_ground, args))):

        def fails(first: Term) -> Term:
            given = (first, *args[1:])
            if isinstance(function, PureFunction) and function.simplify(given) is not None:
                return FALSE
            return algebra.fails(node("pure", given, kind, function))

        access.may_raise(m, spread(args[0], fails))
    return result


MODELS: Rows = {
    **{
        f"{module}:{name}": functools.partial(_function, module)
        for module, names in _PURE.items()
        for name in names.split()
    },
    **dict.fromkeys(_HASHES, functools.partial(_function, "hashlib")),
    InstanceOf(MethodDescriptorType): taking(1, _unbound_method),
    InstanceOf(BuiltinFunctionType): _constructor,
}
