"""Reads what `kubecap allocations` needs, and prints its rows as a table, CSV or JSON."""

import csv
import sys
import time
from collections.abc import Iterable, Iterator, Sequence

from exporter.capacity.assessment import assess
from exporter.cli.allocation_tree import NO_NAME, Line, Question, Share, lines, share_of, tree
from exporter.cli.options import Target
from exporter.cli.read_clusters import Listables, survey
from exporter.cli.terminal import aligned, as_json, painted, write
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.kube.kinds.pods import Keep
from exporter.kube.kinds.table import Scope
from exporter.logs import printable
from exporter.model.human import counted, human, percent
from exporter.model.quantity import base_units

_WITH_PERCENT = ("utilization", "requested", "limit")
_SAMPLES_FOR = {"utilization": ["pod_usage"], "reclaimable": ["pod_usage", "node_usage"]}
_STARTS_A_FORMULA = tuple("=+-@")


def show(target: Target, question: Question, output: str) -> None:
    sources = {"nodes", "pods"}.union(*(_SAMPLES_FOR.get(column, ()) for column in question.columns))
    in_part: list[str] = []

    def plan(settings: Settings, cluster: Cluster) -> Listables:
        if cluster.namespaces and not question.namespaces:
            in_part.append(f"{cluster.name}: only the pods of {', '.join(cluster.namespaces)} are read")
        scope = Scope(cluster.namespaces, Keep(workload_kinds=settings.workload_kinds))
        return [(source, listable) for source, listable in scope.listables() if source in sources]

    found = survey(target, plan, if_forbidden=question.namespaces)
    shares = [
        share_of(cluster, assess(snapshot, found.settings), question)
        for cluster, snapshot in found.snapshots.items()
        if "pods" in snapshot.known
    ]
    default = ("cluster", "node", "pod") if len(found.snapshots) > 1 else ("node", "pod")
    levels = [level for level in question.groups or default if level != "resource"]
    rows = list(lines(tree(shares, levels, question), levels, question))
    if output == "json":
        write([_json(rows, levels, question.columns, found.failures)])
    elif output == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(_records(rows, levels, question.columns))
        sys.stdout.flush()
    elif rows:
        write(_table(rows, question.columns))
    found.notes += dict.fromkeys(in_part)
    if shares:
        found.notes += _caveats(shares, question) if rows else ["no rows match"]
    found.conclude()


def _caveats(shares: Sequence[Share], question: Question) -> Iterator[str]:
    for share in shares:
        yield from (f"{share.cluster}: {gap}" for gap in _gaps(share, question))
    if any("pod_usage" in share.known for share in shares):
        yield "usage rests on one sample, and misses peaks; `kubecap serve` follows them"
    seen = {each.pod.template.namespace for share in shares for each in share.pods}
    if empty := [name for name in question.namespaces if name not in seen]:
        yield f"found no pods in {', '.join(empty)}"
    if question.namespaces and any(share.hosts for share in shares):
        yield "what is left on nodes allows for the pods of all namespaces"


def _gaps(share: Share, question: Question) -> Iterator[str]:
    if share.hosts is not None and (strays := sum(each.pod.node not in share.pools for each in share.pods)):
        yield f"the sums of nodes leave out {counted(strays, 'pod')} on unknown or excluded nodes"
    if "utilization" in question.columns and "pod_usage" in share.known:
        unsampled = sum(bool(each.pod.template.running) and not each.sample for each in share.pods)
        if unsampled:
            yield f"Utilization leaves out {counted(unsampled, 'running pod')} with no sample"


def _table(rows: Sequence[Line], columns: Sequence[str]) -> Iterator[str]:
    of_allocatable = columns.index("allocatable")
    with_percent = [column in _WITH_PERCENT for column in columns]

    def cells(line: Line) -> list[str]:
        resource, allocatable = line.path[0], line.amounts[of_allocatable]
        texts = [line.branch + line.path[-1]]
        for amount, has_percent in zip(line.amounts, with_percent, strict=True):
            if amount is None:
                texts.append(NO_NAME)
            elif has_percent and allocatable:
                texts.append(f"({percent(amount, allocatable)}) {human(resource, amount)}")
            else:
                texts.append(human(resource, amount))
        return texts

    header = ["Resource", *map(str.title, columns)]
    texts = aligned([header, *map(cells, rows)], right=range(1, len(header)), gap=2)
    yield painted(next(texts), bold=True)
    for line, text in zip(rows, texts, strict=True):
        yield painted(text, "yellow" if _is_risky(dict(zip(columns, line.amounts, strict=True))) else None)


def _is_risky(amounts: dict[str, int | None]) -> bool:
    """A request or a limit is missing, or usage is over the limit."""
    requested, limit, used = amounts["requested"], amounts["limit"], amounts.get("utilization")
    if requested and limit:
        return (used or 0) > limit
    return bool(requested or limit or used) or amounts["allocatable"] is None


def _records(rows: Iterable[Line], levels: Sequence[str], columns: Sequence[str]) -> Iterator[list[str]]:
    kinds, now = ["resource", *levels], _now()
    titles = [[c.title(), f"%{c.title()}"] if c in _WITH_PERCENT else [c.title()] for c in columns]
    yield ["Date", "Kind", *kinds, *(title for pair in titles for title in pair)]
    for path, _, amounts in rows:
        record = [now, kinds[len(path) - 1], *map(_as_text, path), *[""] * (len(kinds) - len(path))]
        allocatable = amounts[columns.index("allocatable")]
        for column, amount in zip(columns, amounts, strict=True):
            record.append("" if amount is None else f"{base_units(path[0], amount):.2f}")
            if column in _WITH_PERCENT:
                record.append(percent(amount, allocatable) if allocatable and amount is not None else "")
        yield record


def _as_text(name: str) -> str:
    """So that a spreadsheet will not run it."""
    return printable(f"'{name}" if name.lstrip().startswith(_STARTS_A_FORMULA) else name)


def _json(
    rows: Iterable[Line], levels: Sequence[str], columns: Sequence[str], failures: Sequence[str]
) -> str:
    kinds = ["resource", *levels]
    records = [
        {"kind": kinds[len(path) - 1]}
        | dict(zip(kinds, path, strict=False))
        | {c: None if n is None else base_units(path[0], n) for c, n in zip(columns, amounts, strict=True)}
        for path, _, amounts in rows
    ]
    return as_json({"date": _now(), "rows": records, "errors": failures})


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
