"""Sets of nodes as the bits of an integer, so that one filter judges every node in one operation."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

NodeSet = int
"""Bit `n` stands for the node with the number `n`."""


def members(nodes: NodeSet) -> Iterator[int]:
    """From the highest number down."""
    while nodes:
        yield (node := nodes.bit_length() - 1)
        nodes ^= 1 << node


def set_of(numbers: Iterable[int]) -> NodeSet:
    return union(1 << number for number in numbers)


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


class Levels:
    """An amount for each node, and for each of some steps the nodes that have at least that much."""

    __slots__ = ("amounts", "reaching", "steps")

    def __init__(self, amounts: list[int], steps: Iterable[int]) -> None:
        self.amounts, self.steps = amounts, sorted(set(steps))
        self.reaching = [0] * (len(self.steps) + 1)  # the last stays empty
        for node, amount in enumerate(amounts):
            if reached := bisect_right(self.steps, amount):
                self.reaching[reached - 1] |= 1 << node
        for step in reversed(range(len(self.steps))):
            self.reaching[step] |= self.reaching[step + 1]

    def perhaps(self, amount: int) -> NodeSet:
        """Every node with that much. Between two steps, also some with a little less."""
        return self.reaching[bisect_right(self.steps, amount) - 1]

    def surely(self, amount: int) -> NodeSet:
        """Only nodes with that much. Between two steps, not all of them."""
        return self.reaching[bisect_left(self.steps, amount)]

    def exactly(self, amount: int) -> NodeSet:
        sure = self.surely(amount)
        return sure | set_of(n for n in members(self.perhaps(amount) ^ sure) if self.amounts[n] >= amount)

    def change(self, node: int, by: int) -> None:
        old = self.amounts[node]
        self.amounts[node] = new = old + by
        before, after = bisect_right(self.steps, old), bisect_right(self.steps, new)
        if before != after:
            bit, reaching = 1 << node, self.reaching
            for step in range(after, before) if by < 0 else range(before, after):
                reaching[step] ^= bit

    def save(self) -> tuple[list[int], list[NodeSet]]:
        return self.amounts.copy(), self.reaching.copy()

    def restore(self, saved: tuple[list[int], list[NodeSet]]) -> None:
        self.amounts, self.reaching = saved
