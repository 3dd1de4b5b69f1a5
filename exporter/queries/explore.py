"""One page of a list of clusters, pools, nodes, namespaces, workloads, pods or quotas."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from exporter.capacity import allocation
from exporter.capacity.assessment import Assessment
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.grouping import group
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


class Part(Struct, frozen=True):
    rows: list[Row]
    """As many of the first as the page could need."""
    matches: int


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
    """Words that must all be in a row's cluster, name or facts."""
    resource: Text = "cpu"
    """Whose figure `sort` goes by."""
    sort: SortKey = "name"
    descending: bool = False
    offset: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    limit: Annotated[int, Meta(ge=1, le=MOST_ROWS)] = 50
    across_clusters: bool = False
    """Sum the namespaces of one name."""

    @property
    def detail(self) -> Detail:
        is_of_workloads = self.level == "workloads"
        return "pod" if self.level == "pods" else "workload" if is_of_workloads else "namespace"

    def reads(self, scope: Scope) -> Requests:
        return scope.requests([table.QUOTAS] if self.level == "quotas" else [table.NODES, table.PODS])

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        rows = list(self._rows(scope.cluster, assessment))
        return Part(rows if self._sums_namespaces else self._first(rows), len(rows))

    def combine(self, parts: Mapping[str, Part]) -> Listing:
        rows = [row for part in parts.values() for row in part.rows]
        matches = sum(part.matches for part in parts.values())
        if self._sums_namespaces:
            rows = list(map(_sum_of, group(rows, lambda row: row.name).values()))
            matches = len(rows)
        return Listing(self._first(rows)[self.offset :], matches)

    @property
    def _sums_namespaces(self) -> bool:
        return self.across_clusters and self.level == "namespaces"

    def _rows(self, cluster: str, assessment: Assessment) -> Iterator[Row]:
        """A long list is narrowed before its rows are made."""
        wanted = self._filter(cluster)
        workloads = [each for each in assessment.workloads if self.namespace in ("", each.key.namespace)]
        match self.level:
            case "nodes":
                nodes = [
                    each for each in assessment.nodes if wanted(each.node.name, rows_of.facts_of_node(each))
                ]
                return (rows_of.of_node(cluster, each, assessment) for each in nodes)
            case "workloads":
                workloads = [
                    each for each in workloads if wanted(each.key.name, rows_of.facts_of_workload(each))
                ]
                return (rows_of.of_workload(cluster, each, assessment) for each in workloads)
            case "pods":
                return (
                    rows_of.of_pod(cluster, each, pod, assessment)
                    for each in workloads
                    if self.workload in ("", each.key.name) and self.kind in ("", each.key.kind)
                    for pod in each.pods
                    if self.node in ("", pod.pod.node)
                    and wanted(pod.pod.name, {"in": f"{each.key.namespace} {pod.pod.node}"})
                )
            case "clusters":
                rows = iter([rows_of.of_cluster(cluster, assessment)])
            case "pools":
                rows = rows_of.of_pools(cluster, assessment)
            case "namespaces":
                rows = (rows_of.of_namespace(cluster, each, assessment) for each in assessment.namespaces)
            case "quotas":
                rows = rows_of.of_quotas(cluster, (table.QUOTAS.records(assessment.snapshot) or {}).values())
        return (row for row in rows if wanted(row.name, row.facts))

    def _filter(self, cluster: str) -> Callable[[str, Mapping[str, str]], bool]:
        given = {"pool": self.pool, "namespace": self.namespace, "kind": self.kind}
        exact = [(key, value) for key, value in given.items() if value]
        words = self.search.lower().split()

        def wanted(name: str, facts: Mapping[str, str]) -> bool:
            if self.name not in ("", name) or (exact and any(facts.get(k, v) != v for k, v in exact)):
                return False
            return not words or all(
                map(" ".join([cluster, name, *facts.values()]).lower().__contains__, words)
            )

        return wanted

    def _first(self, rows: Sequence[Row]) -> list[Row]:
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


def _identity(row: Row) -> tuple[str, ...]:
    return row.name, row.cluster, *row.facts.values()


def _sum_of(rows: Sequence[Row]) -> Row:
    if len(rows) == 1:
        return rows[0]

    def money(costs: Sequence[float | None]) -> float | None:
        return None if None in costs else sum(filter(None, costs))

    return Row(
        "",
        rows[0].name,
        {
            key: value
            for key, value in rows[0].facts.items()
            if all(row.facts.get(key) == value for row in rows)
        },
        {**sum((Counter(row.counts) for row in rows), Counter()), "clusters": len(rows)},
        allocation.add_up([row.amounts for row in rows]),
        monthly_cost=money([row.monthly_cost for row in rows]),
        monthly_idle_cost=money([row.monthly_idle_cost for row in rows]),
    )
