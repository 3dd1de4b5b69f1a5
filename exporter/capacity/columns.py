"""Arrays with one item for each pod. They spare a refresh from visiting every pod for every figure."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Column = NDArray[Any]
Key = TypeVar("Key", bound=Hashable)

_LARGEST_SAFE = 2**40
"""With the greatest margin, this much for each of the most pods that we read adds up to less than 2^63."""


def exact(lines: ArrayLike) -> Column:
    """Of machine integers, or of Python's own if a product or a sum could overflow."""
    try:
        column = np.array(lines, np.int64)
    except OverflowError:
        return np.array(lines, object)
    return column if column.max(initial=0) < _LARGEST_SAFE else column.astype(object)


def taken(column: ArrayLike, rows: Column, missing: int) -> Column:
    """Row -1 gives `missing`."""
    return np.append(column, missing)[rows]


def numbered(keys: Sequence[Key]) -> tuple[list[Key], Column]:
    """The distinct keys in their order, and for each key its place among those."""
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return list(places), np.fromiter(map(places.__getitem__, keys), np.intp, len(keys))


class Groups:
    """Rows that have the same number, from the lowest number up."""

    def __init__(self, numbers: Column) -> None:
        self._order = np.argsort(numbers, kind="stable")
        self._starts = np.flatnonzero(np.diff(numbers[self._order], prepend=-1))
        self.numbers: list[int] = numbers[self._order[self._starts]].tolist()

    def split(self, column: Column) -> list[Column]:
        """`column` has an item for each row."""
        in_order, edges = column[self._order], [*self._starts.tolist(), len(self._order)]
        return [in_order[start:end] for start, end in pairwise(edges)]

    def sums(self, lines: Column) -> Column:
        """For each line, a figure for each group."""
        return np.array([np.add.reduceat(line[self._order], self._starts) for line in lines])

    def maxima(self, lines: Column) -> Column:
        return np.array([np.maximum.reduceat(line[self._order], self._starts) for line in lines])
