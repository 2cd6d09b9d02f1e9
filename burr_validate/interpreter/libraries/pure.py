"""Functions of the standard library whose result depends on their arguments alone.

One mechanism serves them all: the call becomes a term, which is worked out by the real function
as soon as its arguments are known.
"""

from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import Any

from burr_validate.interpreter import access, objects, opaque, values
from burr_validate.interpreter.libraries.introspection import imported, is_class
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.terms import algebra
from burr_validate.terms.concrete import NotConcrete, called, is_pure_method
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.immutables import is_immutable_class
from burr_validate.terms.logic import spread
from burr_validate.terms.term import FALSE, FREE, TRUE, Term, is_ground, live, node, symbol

# Each module with the names that are pure. A `*` stands for all, and a `-` takes one out.
_PURE = {
    "ast": "literal_eval",
    "base64": "* -decode -encode -main",
    "binascii": "*",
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
    "hashlib": "blake2b md5 sha1 sha256 sha512",
    "heapq": "merge nlargest nsmallest",
    "html": "escape unescape",
    "ipaddress": "ip_address ip_network",
    "itertools": "* -count -cycle -groupby -tee",
    "json": "dumps loads",
    "keyword": "iskeyword",
    "math": "* -comb -factorial -perm",
    "operator": "abs add concat contains countOf eq floordiv ge gt le lt mod mul ne neg not_ sub "
    "truediv truth",
    "os.path": "basename commonpath commonprefix dirname isabs join normpath split splitext",
    "pathlib": "Path PurePath PurePosixPath PureWindowsPath",
    "re": "compile escape findall finditer split sub subn",
    "shlex": "join quote split",
    "statistics": "* -NormalDist",
    "string": "capwords",
    "struct": "calcsize pack unpack",
    "textwrap": "* -TextWrapper",
    "tomllib": "loads",
    "unicodedata": "*",
    "urllib.parse": "parse_qs parse_qsl quote quote_plus "
    "unquote urlencode urljoin urlparse urlsplit",
    "uuid": "UUID uuid3 uuid5",
    "zlib": "adler32 crc32",
}
_NAMES = {module: frozenset(names.split()) for module, names in _PURE.items()}
# Where the callable's own module is not the public one.
_HOMES = {"posixpath": "os.path", "ntpath": "os.path", "genericpath": "os.path"}
_TEXT = frozenset(
    "ascii basename bin capwords chr dedent dirname dumps escape fill format hex indent join "
    "normalize normpath oct quote quote_plus repr shorten str sub unescape unquote urlencode "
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


@dataclass(frozen=True)
class MethodCall(PureFunction):
    """The method of this name, of whichever known value comes first."""

    name: str

    def __call__(self, *values: Any, **keywords: Any) -> Any:
        if not is_pure_method(type(values[0]), self.name):
            raise NotConcrete
        return called(getattr(type(values[0]), self.name), [*values], **keywords)


def _home(function: Any, name: str) -> str | None:
    """The module that lists the function as pure."""
    own = function.__module__ if type(function.__module__) is str else ""
    module = _HOMES.get(own) or (own if own in _NAMES else own.partition(".")[0].lstrip("_"))
    names = _NAMES.get(module)
    if names is None or f"-{name}" in names or not (name in names or "*" in names):
        return None
    return module if imported(f"{module}:{name}") is function else None


def call(m: Interpreter, function: Any, call: Call) -> Term | None:
    """The result of a pure function or method. None for any other callable."""
    name = function.__name__.removeprefix("openssl_")
    if type(function) is MethodDescriptorType:  # As in `map(str.strip, lines)`.
        if not call.args or function.__objclass__ not in (str, bytes, list, dict, set):
            return None
        return m.invoke(
            live(objects.BoundMethod(call.args[0], name)), call._replace(args=call.args[1:])
        )
    owner = function.__self__ if type(function) is BuiltinFunctionType else None
    if is_class(owner) and (is_immutable_class(owner) or owner in (str, bytes, int)):
        if is_pure_method(owner, name):  # A constructor such as `date.fromisoformat`.
            for arg in call.args[:1]:
                values.needs_value(m, arg, call.node, f"passes it to `{name}`")
            return apply(m, function, call, owner if owner is not str else None)
    if not (type(function) in (FunctionType, BuiltinFunctionType) or is_class(function)):
        return None
    if (module := _home(function, name)) is None:
        return None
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
        opaque.lend(m, call)  # The result may hold it.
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
