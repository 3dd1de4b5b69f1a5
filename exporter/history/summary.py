"""Advice by container, in the order in which to read it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from exporter.history.rows import Row
from exporter.model.grouping import group
from exporter.model.quantity import SAMPLED

Verdict = Literal["over", "under", "right", "withheld"]
VERDICTS: tuple[Verdict, ...] = ("over", "under", "right", "withheld")


class Line(Struct, frozen=True):
    """One container."""

    rows: Sequence[Row]
    """cpu, then memory."""

    @property
    def rank(self) -> int:
        return sum(row.rank for row in self.rows)

    @property
    def saving(self) -> int | None:
        known = [row.saving for row in self.rows if row.saving is not None]
        return sum(known) if known else None

    @property
    def verdict(self) -> Verdict:
        changes = [row.recommended - row.current for row in self.rows if row.recommended is not None]
        if self.rank > 0:
            return "over"
        if any(change > 0 for change in changes):
            return "under"
        return "over" if any(changes) else "right" if changes else "withheld"


class Summary(Struct, frozen=True):
    lines: Sequence[Line]
    """The largest saving first; then the largest shortfall; then the rest."""
    freed: dict[str, int]
    needed: dict[str, int]
    savings: dict[str, int]
    """Money an hour, less what is needed, by currency."""


def summarize(rows: Sequence[Row]) -> Summary:
    lines = map(Line, group(rows, lambda row: (row.subject, row.container.name)).values())
    priced = group([row for row in rows if row.saving is not None], lambda row: row.currency)
    lasting = [row for row in rows if not row.subject.is_job]
    return Summary(
        sorted(lines, key=lambda line: (VERDICTS.index(line.verdict), line.saving is None, -abs(line.rank))),
        {r: sum(row.freed for row in lasting if row.resource == r and row.freed > 0) for r in SAMPLED},
        {r: -sum(row.freed for row in lasting if row.resource == r and row.freed < 0) for r in SAMPLED},
        {currency: sum(row.saving or 0 for row in its) for currency, its in priced.items()},
    )
