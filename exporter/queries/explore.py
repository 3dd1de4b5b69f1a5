"""One page of a list of clusters, pools, nodes, namespaces, workloads, pods or quotas."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from exporter.capacity.allocation import Cells, add_up
from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import unpriced
from exporter.capacity.workloads import bound_pods
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.grouping import group
from exporter.model.quantity import DRA, NOTHING, total
from exporter.queries import explore_rows as rows_of
from exporter.queries.explore_rows import Row
from exporter.queries.query import Query, Result

Level = Literal["clusters", "pools", "nodes", "namespaces", "workloads", "pods", "quotas"]
SortKey = Literal[
    "name", "fullest", "cost", "idle_cost", "nodes", "pods", "pending", "requests_share", "usage_share",
    "allocatable", "requests", "limits", "usage", "idle", "peak", "schedulable", "growth", "hpa_growth",
]  # fmt: skip
Text = Annotated[str, Meta(max_length=400)]

MOST_ROWS = 1000
FILTERS: Mapping[Level, tuple[str, ...]] = {
    "clusters": (),
    "pools": ("pool",),
    "nodes": ("pool", "node"),
    "namespaces": ("namespace",),
    "workloads": ("namespace", "workload", "kind"),
    "pods": ("node", "namespace", "workload", "kind"),
    "quotas": ("namespace",),
}


class Part(Struct, frozen=True):
    rows: list[Row]
    """The cluster's first `offset + limit` rows, which is all that the page can need."""
    matches: int
    notes: Sequence[str] = ()
    errors: Sequence[str] = ()


class Listing(Result):
    rows: list[Row]
    matches: int
    """On all pages."""


class Explore(Query[Part, Listing], frozen=True, kw_only=True):
    level: Level = "clusters"
    name: Text = ""
    pool: Text = ""
    node: Text = ""
    namespace: Text = ""
    workload: Text = ""
    kind: Text = ""
    search: Text = ""
    """Words that must all be in a row's cluster, name, facts or devices."""
    resource: Text = "cpu"
    """The resource that `sort` compares."""
    sort: SortKey = "name"
    descending: bool = False
    offset: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    limit: Annotated[int, Meta(ge=1, le=MOST_ROWS)] = 50
    across_clusters: bool = False
    """Sum the namespaces of one name."""

    def __post_init__(self) -> None:
        for field in ("pool", "node", "namespace", "workload", "kind"):
            if getattr(self, field) and field not in FILTERS[self.level]:
                raise ValueError(f"{self.level} cannot be narrowed by {field}")

    @property
    def detail(self) -> Detail:
        is_of_workloads = self.level == "workloads"
        return "pod" if self.level == "pods" else "workload" if is_of_workloads else "namespace"

    def reads(self, scope: Scope) -> Requests:
        if self.level == "quotas":
            return scope.requests([table.QUOTAS])
        if scope.namespaces and self.level in ("pools", "nodes"):
            return []
        return scope.requests([table.NODES, table.PODS, table.NODE_USAGE, table.POD_USAGE])

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        # Counted as they pass, since the rows of all pods would take more memory than the pods.
        counter = itertools.count()
        rows = (row for row, _ in zip(self._rows(scope.cluster, assessment), counter, strict=False))
        first, matches = list(rows) if self._sums_namespaces else self._first(rows), next(counter)
        if self.level != "quotas":
            return Part(first, matches, notes=unpriced(assessment) if scope.settings.prices else ())
        is_known = table.QUOTAS.source in assessment.snapshot.known
        return Part(first, matches, errors=() if is_known else ["its ResourceQuotas are unknown"])

    def combine(self, parts: Mapping[str, Part]) -> Listing:
        rows = [row for part in parts.values() for row in part.rows]
        matches = sum(part.matches for part in parts.values())
        if self._sums_namespaces:
            rows = list(map(_sum_of, group(rows, lambda row: row.name).values()))
            matches = len(rows)
        notes = [f"{cluster}: {note}" for cluster, part in parts.items() for note in part.notes]
        errors = [f"{cluster}: {error}" for cluster, part in parts.items() for error in part.errors]
        return Listing(self._first(rows)[self.offset :], matches, notes=notes, errors=errors)

    @property
    def _sums_namespaces(self) -> bool:
        return self.across_clusters and self.level == "namespaces"

    def _rows(self, cluster: str, assessment: Assessment) -> Iterator[Row]:
        """A long list is narrowed before its rows are made."""
        workloads = [
            each
            for each in assessment.workloads
            if self.namespace in ("", each.key.namespace)
            and self.workload in ("", each.key.name)
            and self.kind in ("", each.key.kind)
        ]
        match self.level:
            case "nodes":
                nodes = [
                    each
                    for each in assessment.nodes
                    if self.pool in ("", each.pool)
                    and self.node in ("", each.node.name)
                    and self._wants(
                        cluster, each.node.name, rows_of.facts_of_node(each), each.totals.allocatable
                    )
                ]
                return (rows_of.of_node(cluster, each, assessment) for each in nodes)
            case "workloads":
                workloads = [
                    each
                    for each in workloads
                    if self._wants(cluster, each.key.name, rows_of.facts_of_workload(each))
                ]
                return (rows_of.of_workload(cluster, each, assessment) for each in workloads)
            case "pods":
                owners = (each for each in workloads for _ in each.pods.templates)
                return (
                    rows_of.of_pod(cluster, each, pod, assessment)
                    for each, pod in zip(owners, bound_pods(workloads), strict=True)
                    if self.node in ("", pod.pod.node)
                    and self._wants(
                        cluster, pod.pod.name, {"namespace": each.key.namespace, "node": pod.pod.node}
                    )
                )
            case "clusters":
                rows = iter([rows_of.of_cluster(cluster, assessment)])
            case "pools":
                rows = (row for row in rows_of.of_pools(cluster, assessment) if self.pool in ("", row.name))
            case "namespaces":
                rows = (
                    rows_of.of_namespace(cluster, each, assessment)
                    for each in assessment.namespaces
                    if self.namespace in ("", each.name)
                )
            case "quotas":
                quotas = (table.QUOTAS.records(assessment.snapshot) or {}).values()
                rows = rows_of.of_quotas(
                    cluster, [each for each in quotas if self.namespace in ("", each.namespace)]
                )
        return (
            row
            for row in rows
            if self._wants(cluster, row.name, row.facts, row.amounts.get("allocatable", {}))
        )

    def _wants(self, cluster: str, name: str, facts: Mapping[str, str], sizes: Cells = NOTHING) -> bool:
        if self.name not in ("", name):
            return False
        if not self.search:
            return True
        shown = (
            f"{key.removeprefix('label:')}={value}" if key.startswith("label:") else value
            for key, value in facts.items()
        )
        return has_words(self.search, [cluster, name, *shown, *devices_in(sizes)])

    def _first(self, rows: Iterable[Row]) -> list[Row]:
        """In order, to the end of the page. What is unknown comes last either way."""
        count = self.offset + self.limit
        if self.sort == "name":
            choose = heapq.nlargest if self.descending else heapq.nsmallest
            return choose(count, rows, key=_identity)
        sign = -1 if self.descending else 1

        def rank(row: Row) -> tuple[bool, float, tuple[str, ...]]:
            value = self._value(row)
            return value is None, sign * (value or 0), _identity(row)

        return heapq.nsmallest(count, rows, key=rank)

    def _value(self, row: Row) -> float | None:
        if self.sort in ("cost", "idle_cost"):
            return row.monthly_cost if self.sort == "cost" else row.monthly_idle_cost
        if self.sort == "fullest":
            return row.fullest.share if row.fullest else None
        if self.sort in ("nodes", "pods", "pending"):
            return row.counts.get(self.sort)
        figures = row.shares if self.sort.endswith("_share") else row.amounts
        return figures.get(self.sort.removesuffix("_share"), {}).get(self.resource)


def has_words(search: str, texts: Iterable[str]) -> bool:
    return all(map(" ".join(texts).lower().__contains__, search.lower().split()))


def is_device(resource: str) -> bool:
    return "/" in resource or resource.startswith(DRA)


def devices_in(sizes: Cells) -> list[str]:
    return [name for name, size in sizes.items() if size and is_device(name)]


def _identity(row: Row) -> tuple[str, ...]:
    return row.name, row.cluster, *row.facts.values()


def _sum_of(rows: Sequence[Row]) -> Row:
    if len(rows) == 1:
        return rows[0]

    currency = rows[0].currency if len({row.currency for row in rows}) == 1 else ""

    def money(costs: Sequence[float | None]) -> float | None:
        return None if None in costs or not currency else sum(filter(None, costs))

    return Row(
        "",
        rows[0].name,
        {
            key: value
            for key, value in rows[0].facts.items()
            if all(row.facts.get(key) == value for row in rows)
        },
        {**total([row.counts for row in rows]), "clusters": len(rows)},
        add_up([row.amounts for row in rows]),
        monthly_cost=money([row.monthly_cost for row in rows]),
        monthly_idle_cost=money([row.monthly_idle_cost for row in rows]),
        currency=currency,
    )
