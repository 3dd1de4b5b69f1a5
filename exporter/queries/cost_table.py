"""Costs as a tree, for the present rate and for history alike."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from exporter.capacity.cost import Costs, in_currency
from exporter.model.grouping import group
from exporter.model.quantity import CPU, MEMORY, total
from exporter.queries.query import Result

UNALLOCATED = "_unallocated"
"""Stands for the namespace, the workload and each label of what no pod is charged for."""
OF_NODES = ("cluster", "pool")


class Share(Struct, frozen=True, gc=False):
    path: tuple[str, ...]
    """A name for each level. Empty where a pod lacks the label."""
    currency: str
    costs: Costs
    coverage: float = 1


class Row(Struct, frozen=True, gc=False):
    """In the currency, for a month at the present rate or for the period."""

    path: tuple[str, ...]
    """Down to the row's level. That of a total is empty."""
    currency: str
    cpu: float
    memory: float
    devices: float
    total: float
    hourly: float | None
    """None for a period."""
    percent: float
    """Of the total."""
    coverage: float
    """The part of the period with figures, in the row's least covered cluster."""


class Table(Result):
    levels: Sequence[str]
    rows: list[Row]
    """For each currency its total, and the tree below that with the dearest first."""
    period: tuple[int, int] | None = None

    @property
    def leaves(self) -> list[Row]:
        return [row for row in self.rows if len(row.path) == len(self.levels)]


def levels_of(groups: Sequence[str]) -> list[str]:
    """Workloads of one name in two namespaces are two."""
    levels = list(dict.fromkeys(groups or ("cluster", "namespace")))
    if "workload" in levels and "namespace" not in levels:
        levels.insert(levels.index("workload"), "namespace")
    return levels


def rows_of(shares: Iterable[Share], hours: int | None = None) -> list[Row]:
    """With `hours` the shares are rates, and without they are sums. Currencies are never added up."""

    def tree(path: tuple[str, ...], members: Sequence[Share], costs: Costs, whole: int) -> Iterator[Row]:
        cpu, memory, money = costs.get(CPU, 0), costs.get(MEMORY, 0), sum(costs.values())
        times = hours or 1
        yield Row(
            path,
            members[0].currency,
            cpu=in_currency(cpu * times),
            memory=in_currency(memory * times),
            devices=in_currency((money - cpu - memory) * times),
            total=in_currency(money * times),
            hourly=in_currency(money) if hours else None,
            percent=money * 100 / whole if whole else 0,
            coverage=min(each.coverage for each in members),
        )
        if len(path) < len(members[0].path):
            below = group(members, lambda each: each.path[len(path)])
            sums = {name: total([each.costs for each in its]) for name, its in below.items()}
            for name in sorted(sums, key=lambda name: (name == UNALLOCATED, -sum(sums[name].values()), name)):
                yield from tree((*path, name), below[name], sums[name], whole)

    rows: list[Row] = []
    for _, members in sorted(group(shares, lambda each: each.currency).items()):
        costs = total([each.costs for each in members])
        rows += tree((), members, costs, sum(costs.values()))
    return rows
