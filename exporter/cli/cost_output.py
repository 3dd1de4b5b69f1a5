"""Prints `kubecap cost`. JSON and CSV have only the leaves of the tree, so that they can be summed."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from exporter.cli.terminal import aligned, branches, conclude, painted, write, write_records
from exporter.queries.cost_table import UNALLOCATED, Row, Table

_OF_A_RATE = ("hourly", "monthly", "monthly_cpu", "monthly_memory", "monthly_devices")
_OF_A_PERIOD = ("from", "to", "coverage", "cost", "cost_cpu", "cost_memory", "cost_devices")


def show(table: Table, output: str) -> None:
    if output != "table":
        keys = (*table.levels, "currency", *(_OF_A_PERIOD if table.period else _OF_A_RATE))
        period = list(map(_time, table.period or ()))
        write_records(output, keys, [_record(row, period) for row in table.leaves], table.errors)
    elif table.rows:
        write(_lines(table))
    conclude(table)


def _record(row: Row, period: Sequence[str]) -> Sequence[object]:
    when = (*period, row.coverage) if period else (row.hourly,)
    return (*row.path, row.currency, *when, row.total, row.cpu, row.memory, row.devices)


def _time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _lines(table: Table) -> Iterator[str]:
    # What no pod is charged for has no workloads or labels to show.
    rows = [row for row in table.rows if row.path[-1:] != (UNALLOCATED,) or row.path.count(UNALLOCATED) == 1]
    money = {"CPU": "cpu", "Memory": "memory"}
    if any(row.devices for row in rows):
        money["Devices"] = "devices"
    money["Total" if table.period else "A month"] = "total"

    def cells(row: Row, branch: str) -> list[str]:
        name = (
            branch + (row.path[-1] or "(none)") if row.path else f"All, in {row.currency or 'its currency'}"
        )
        hourly = [] if row.hourly is None else [f"{row.hourly:,.3f}"]
        return [
            name,
            *(f"{getattr(row, key):,.2f}" for key in money.values()),
            *hourly,
            f"{row.percent:.1f}%",
        ]

    header = [" / ".join(table.levels), *money, *["An hour"] * (not table.period), "Share"]
    body = map(cells, rows, branches([len(row.path) for row in rows]))
    first, *texts = aligned([header, *body], right=range(1, len(header)), gap=2)
    if table.period:
        yield f"From {_time(table.period[0])} to {_time(table.period[1])}"
    yield painted(first, bold=True)
    yield from texts
