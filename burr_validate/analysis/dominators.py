"""What comes before what in a directed graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def reverse_postorder(first: Node, following: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The nodes that the first leads to, each before its successors unless a loop leads back."""
    order, seen, path = [], {first}, [(first, iter(following(first)))]
    while path:
        for target in path[-1][1]:
            if target not in seen:
                seen.add(target)
                path.append((target, iter(following(target))))
                break
        else:
            order.append(path.pop()[0])
    return order[::-1]


class Dominators:
    """Which nodes lie on every path to a node. Each is a bit set, narrowed until nothing moves."""

    def __init__(self, following: Mapping[str, Sequence[str]], first: str) -> None:
        order = reverse_postorder(first, lambda name: following.get(name, ()))
        self._bit = {name: index for index, name in enumerate(order)}
        self._passed = {first: 1}
        moved = True
        while moved:
            moved = False
            for name in order:
                for target in following.get(name, ()):
                    old = self._passed.get(target, -1)
                    new = self._passed[target] = old & (self._passed[name] | 1 << self._bit[target])
                    moved |= new != old

    def precedes(self, earlier: str, later: str) -> bool:
        """Whether every path to `later` passes `earlier`. With no such path, it does."""
        if later not in self._passed:
            return True
        return earlier in self._bit and bool(self._passed[later] >> self._bit[earlier] & 1)
