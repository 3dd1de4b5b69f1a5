"""Prints `kubecap allocations` as a table, CSV or JSON."""

from collections.abc import Iterator

from exporter.cli.terminal import (
    aligned,
    branches,
    conclude,
    painted,
    timestamp,
    wants_colour,
    write,
    write_csv,
    write_json,
)
from exporter.model.human import human, percent
from exporter.model.quantity import base_units
from exporter.queries.allocation_tree import NO_NAME
from exporter.queries.allocations import Row, Table

_WITH_PERCENT = ("utilization", "requested", "limit")


def show(table: Table, output: str) -> None:
    if output == "json":
        write_json(_json_rows(table), table.errors)
    elif output == "csv":
        write_csv(_csv_rows(table))
    elif table.rows:
        write(_lines(table))
    conclude(table)


def _lines(table: Table) -> Iterator[str]:
    of_allocatable = table.columns.index("allocatable")
    with_percent = [column in _WITH_PERCENT for column in table.columns]

    def cells(row: Row, branch: str) -> list[str]:
        resource, allocatable = row.path[0], row.amounts[of_allocatable]
        texts = [branch + row.path[-1]]
        for amount, has_percent in zip(row.amounts, with_percent, strict=True):
            if amount is None:
                texts.append(NO_NAME)
            elif has_percent and allocatable:
                texts.append(f"({percent(amount, allocatable)}) {human(resource, amount)}")
            else:
                texts.append(human(resource, amount))
        return texts

    header = ["Resource", *map(str.title, table.columns)]
    body = map(cells, table.rows, branches([len(row.path) - 1 for row in table.rows]))
    texts = aligned([header, *body], right=range(1, len(header)), gap=2)
    yield painted(next(texts), bold=True)
    for row, text in zip(table.rows, texts, strict=True):
        is_risky = wants_colour() and _is_risky(dict(zip(table.columns, row.amounts, strict=True)))
        yield painted(text, "yellow") if is_risky else text


def _is_risky(amounts: dict[str, int | None]) -> bool:
    """A request or a limit is missing, or usage is over the limit."""
    requested, limit, used = amounts["requested"], amounts["limit"], amounts.get("utilization")
    if requested and limit:
        return (used or 0) > limit
    return bool(requested or limit or used) or amounts["allocatable"] is None


def _csv_rows(table: Table) -> Iterator[list[str]]:
    kinds, now = ["resource", *table.levels], timestamp()
    titles = [[c.title(), f"%{c.title()}"] if c in _WITH_PERCENT else [c.title()] for c in table.columns]
    yield ["Date", "Kind", *kinds, *(title for pair in titles for title in pair)]
    for row in table.rows:
        record = [now, kinds[len(row.path) - 1], *row.path, *[""] * (len(kinds) - len(row.path))]
        allocatable = row.amounts[table.columns.index("allocatable")]
        for column, amount in zip(table.columns, row.amounts, strict=True):
            record.append("" if amount is None else _decimal(base_units(row.path[0], amount)))
            if column in _WITH_PERCENT:
                record.append(percent(amount, allocatable) if allocatable and amount is not None else "")
        yield record


def _decimal(number: float) -> str:
    """Two decimals, as kubectl-view-allocations writes, or as many more as it takes."""
    whole, _, fraction = f"{number:.9f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def _json_rows(table: Table) -> list[dict[str, object]]:
    kinds = ["resource", *table.levels]
    return [
        {
            "kind": kinds[len(row.path) - 1],
            **dict(zip(kinds, row.path, strict=False)),
            **{
                column: None if amount is None else base_units(row.path[0], amount)
                for column, amount in zip(table.columns, row.amounts, strict=True)
            },
        }
        for row in table.rows
    ]
