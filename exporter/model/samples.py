"""Usage, as metrics.k8s.io gives it."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import accumulate, compress, count, repeat
from operator import add, gt, sub

from msgspec import Struct

from exporter.model.records import Unreadable


class Sample(Struct, frozen=True, gc=False):
    time: int
    cpu: int
    memory: int
    containers: Sequence[tuple[str, int, int]]
    """Name, cpu and memory of each. One with no name stands for the whole pod or node."""
    window: str


class Batch(Struct, frozen=True):
    """Samples as columns. The last three have an item for each container."""

    keys: Sequence[str]
    times: Sequence[int]
    windows: Sequence[str]
    sizes: Iterable[int]
    """How many containers each has."""
    names: Sequence[str]
    cpu: Sequence[int]
    memory: Sequence[int]


class Samples(Mapping[str, Sample]):
    """In flat arrays, as a record for each pod at each poll would cost several times as much.

    Rows are only ever added. A sample is replaced or dropped by changing `row_of`.
    """

    def __init__(self) -> None:
        self.row_of: dict[str, int] = {}
        self.unreadable: list[Unreadable] = []
        self.times, self.cpu, self.memory = array("q"), array("q"), array("q")
        self.windows: list[str] = []
        self.edges = array("q", [0])
        """A row's containers are those from its edge up to the next."""
        self.names: list[str] = []
        self.container_cpu, self.container_memory = array("q"), array("q")

    def __len__(self) -> int:
        return len(self.row_of)

    def __iter__(self) -> Iterator[str]:
        return iter(self.row_of)

    def __getitem__(self, key: str) -> Sample:
        row = self.row_of[key]
        its = slice(self.edges[row], self.edges[row + 1])
        containers = zip(self.names[its], self.container_cpu[its], self.container_memory[its], strict=True)
        return Sample(self.times[row], self.cpu[row], self.memory[row], tuple(containers), self.windows[row])

    def __setitem__(self, key: str, unreadable: Unreadable) -> None:
        """For `Kind.put`, to note an item that makes no sense. Samples come in through `add`."""
        self.unreadable.append(unreadable)

    def __eq__(self, other: object) -> bool:
        # The times come first, as they are the quickest to show a new poll.
        return isinstance(other, Samples) and self.times == other.times and vars(self) == vars(other)

    __hash__ = None  # type: ignore[assignment]

    def add(self, batch: Batch) -> None:
        """All of them, or none if it raises OverflowError."""
        edges = [0, *accumulate(batch.sizes)]
        cpu, memory = _sums(batch.cpu, edges), _sums(batch.memory, edges)
        self.row_of.update(zip(batch.keys, count(len(self.times))))
        self.times += array("q", batch.times)
        self.cpu += cpu
        self.memory += memory
        self.windows += batch.windows
        self.edges += array("q", list(map(add, edges[1:], repeat(len(self.names)))))
        self.names += batch.names
        self.container_cpu += array("q", batch.cpu)
        self.container_memory += array("q", batch.memory)

    def put(self, key: str, sample: Sample) -> None:
        names, cpu, memory = zip(*sample.containers, strict=True)
        self.add(Batch([key], [sample.time], [sample.window], [len(names)], names, cpu, memory))

    def clear(self) -> None:
        vars(self).update(vars(Samples()))

    def copy(self) -> "Samples":
        other = Samples()
        vars(other).update({name: copy(column) for name, column in vars(self).items()})
        return other

    def without(self, keys: Iterable[str]) -> "Samples":
        rest = self.copy()
        for key in keys:
            rest.row_of.pop(key, None)
        return rest

    def above(self, cpu: int, memory: int) -> list[str]:
        """The keys of those that use more of either."""
        rows = {
            row
            for column, limit in ((self.cpu, cpu), (self.memory, memory))
            for row in compress(count(), map(gt, column, repeat(limit)))
        }
        return [key for key, row in self.row_of.items() if row in rows] if rows else []


def joined(parts: Sequence[Samples]) -> Samples:
    whole = Samples()
    for part in parts:
        first, sizes = len(whole.times), map(sub, part.edges[1:], part.edges)
        whole.add(
            Batch((), part.times, part.windows, sizes, part.names, part.container_cpu, part.container_memory)
        )
        whole.row_of |= {key: first + row for key, row in part.row_of.items()}
    return whole


def _sums(amounts: Sequence[int], edges: Sequence[int]) -> "array[int]":
    running = [0, *accumulate(amounts)]
    at_edges = list(map(running.__getitem__, edges))
    return array("q", list(map(sub, at_edges[1:], at_edges)))
