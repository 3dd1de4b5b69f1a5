"""Answers a question from the latest reports, and says what a direct read would have said."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from isal import isal_zlib
from msgspec import Struct, inspect

from exporter.capacity.assessment import assess
from exporter.config.values import matches_any
from exporter.fleet.report import Report
from exporter.queries.allocations import Allocations
from exporter.queries.consolidation import SimulateConsolidation
from exporter.queries.cost import Cost
from exporter.queries.explore import Explore
from exporter.queries.fit import Fit
from exporter.queries.node_plot import NodePlot
from exporter.queries.outage import SimulateOutage
from exporter.queries.pending import Pending
from exporter.queries.query import Query
from exporter.queries.reading import Read, in_brief
from exporter.queries.remote import Parts
from exporter.queries.top import TopNodes, TopPods
from exporter.web.api.encoding import in_pieces

QUERIES: dict[str, type[Query[Any, Any]]] = {
    each.path(): each
    for each in (
        Explore,
        NodePlot,
        TopNodes,
        TopPods,
        Allocations,
        Cost,
        Fit,
        Pending,
        SimulateOutage,
        SimulateConsolidation,
    )
}

T = TypeVar("T")

_GZIP = 31


class Fleet(Struct, frozen=True):
    reports: Mapping[str, Report]
    problems: list[str]
    """Why some clusters could not be discovered."""
    shard: int
    total_shards: int


def parse(query_type: type[T], body: bytes, parameters: Mapping[str, list[str]]) -> T:
    """From a JSON body, or else from the URL's parameters. Raises one of `wire.MALFORMED`."""
    if body and parameters:
        raise msgspec.ValidationError("put the question in the URL or in the body, not in both")
    if body:
        return msgspec.json.decode(body, type=query_type)
    info = inspect.type_info(query_type)
    fields = info.fields if isinstance(info, inspect.StructType) else ()
    lists = {field.encode_name for field in fields if isinstance(field.type, inspect.CollectionType)}
    given = {
        key: [word for text in values for word in text.split(",") if word] if key in lists else values[-1]
        for key, values in parameters.items()
    }
    return msgspec.convert(given, query_type, strict=False)


def answer(
    query: Query[Any, Any], fleet: Fleet, chosen: list[str], *, in_parts: bool, gzip: bool
) -> list[bytes]:
    read = Read([], errors=[f"discovery: {problem}" for problem in fleet.problems])
    for name, report in fleet.reports.items():
        if not chosen or matches_any(name, chosen):
            _add(read, query, report)
    read.note_duplicates()
    document: object
    if in_parts:
        parts = {scope.cluster: query.ask(scope, assessment) for scope, assessment in read.clusters}
        document = Parts(parts, list(fleet.reports), read.notes, read.errors, fleet.shard, fleet.total_shards)
    else:
        document = read.join(query.answer(read.clusters))
    if not gzip:
        return list(in_pieces(document))
    packer = isal_zlib.compressobj(1, isal_zlib.DEFLATED, _GZIP)
    return [*filter(None, map(packer.compress, in_pieces(document))), packer.flush()]


def _add(read: Read, query: Query[Any, Any], report: Report) -> None:
    """Gauges outlast a failure by `stale_after`. An answer never rests on such figures."""
    scope, assessment = report.scope, report.assessment
    if not (requests := query.reads(scope)):
        read.leave_out(scope)
        return
    needed = {each.kind.source: report.statuses.get(each.kind.source) for each in requests}
    down = {
        source: status for source, status in needed.items() if status and not (status.up or status.skipped)
    }
    if stale := down.keys() & assessment.snapshot.known - assessment.snapshot.lost_namespaces.keys():
        causes = {source: status.problem for source, status in down.items() if status.problem}
        assessment = assess(assessment.snapshot.without(stale, causes), scope.settings)
    problems = [status.problem for status in down.values() if status.problem]
    starting = ["kubecap has not read it yet"] if len(problems) < len(down) else []
    read.add(scope, assessment, [*in_brief(problems), *starting])
