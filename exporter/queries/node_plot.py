"""Each node's requests against its usage."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.shares import shares_of
from exporter.kube.kinds import table
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.grouping import group
from exporter.queries.query import Query, Result

_STEP = 2
_OFF_THE_CHART = 110


class Dot(Struct, frozen=True, gc=False):
    """Nodes within two percentage points share a dot, so a plot has a few thousand dots at most."""

    requests: int
    usage: int
    """Both in percent of allocatable."""
    cluster: str
    node: str
    """The name of one of the dot's nodes."""
    nodes: int = 1


class Plot(Result):
    dots: list[Dot]


class NodePlot(Query[list[Dot], Plot], frozen=True, kw_only=True):
    resource: Literal["cpu", "memory"] = "cpu"
    pool: str = ""

    def reads(self, scope: Scope) -> Requests:
        return scope.requests([table.NODES, table.PODS, table.NODE_USAGE])

    def ask(self, scope: Scope, assessment: Assessment) -> list[Dot]:
        dots = []
        for info in [each for each in assessment.nodes if self.pool in ("", each.pool)]:
            shares = shares_of(info.totals)
            requests, usage = (shares[measure].get(self.resource) for measure in ("requests", "usage"))
            if requests is not None and usage is not None:
                dots.append(Dot(round(requests * 100), round(usage * 100), scope.cluster, info.node.name))
        return _merged(dots)

    def combine(self, parts: Mapping[str, list[Dot]]) -> Plot:
        return Plot(_merged([dot for dots in parts.values() for dot in dots]))


def _merged(dots: list[Dot]) -> list[Dot]:
    cells = group(
        dots, lambda d: (min(d.requests, _OFF_THE_CHART) // _STEP, min(d.usage, _OFF_THE_CHART) // _STEP)
    )
    return [
        Dot(
            first.requests,
            first.usage,
            first.cluster,
            first.node,
            first.nodes + sum(each.nodes for each in rest),
        )
        for first, *rest in cells.values()
    ]
