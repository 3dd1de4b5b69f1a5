"""Prints `kubecap pending`."""

from collections.abc import Iterator

import msgspec

from exporter.cli.fit_verdict import in_base_units, spelt, table
from exporter.cli.terminal import conclude, painted, write, write_json
from exporter.logs import printable
from exporter.placement.waiting import Waiting
from exporter.queries.pending import PendingResult

_HEADER = ("CLUSTER", "NAMESPACE", "WORKLOAD", "PODS", "STATE", "AGE", "EACH REQUESTS")


def show(result: PendingResult, output: str) -> None:
    rows = [(cluster, row) for cluster, its_rows in result.clusters.items() for row in its_rows]
    if output == "json":
        records = (
            {"cluster": cluster, **msgspec.to_builtins(row), "requests": in_base_units(row.requests)}
            for cluster, row in rows
        )
        write_json(records, result.errors)
    elif rows:
        write(_table(rows))
    elif result.clusters:
        write([f"No pod waits in {', '.join(result.clusters)}."])
    conclude(result)


def _table(rows: list[tuple[str, Waiting]]) -> Iterator[str]:
    """The reason and the help are sentences, so each goes on a line of its own below its row."""
    cells = [
        (
            name,
            r.namespace,
            f"{r.workload_kind}/{r.workload}",
            str(r.pods),
            r.state,
            _age(r.age),
            spelt(r.requests),
        )
        for name, r in rows
    ]
    lines = table([_HEADER, *cells], right=(3, 5))
    yield next(lines)
    for line, (_, row) in zip(lines, rows, strict=True):
        yield line
        if row.reason:
            yield printable(f"  why:  {row.reason}")
        yield painted(printable(f"  help: {row.help}"), "cyan")


def _age(seconds: int | None) -> str:
    if seconds is None:
        return "<unknown>"
    unit, length = next(
        (each for each in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= 2 * each[1]), ("s", 1)
    )
    return f"{seconds // length}{unit}"
