"""What a page is made of. The templates draw these, and know nothing of clusters."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from exporter.queries.node_plot import Dot
from exporter.web.pages.address import ROWS_A_PAGE, Address

Item = TypeVar("Item")


class Bar(Struct, frozen=True):
    measure: str
    share: float | None
    label: str = ""


class Cell(Struct, frozen=True):
    text: str | None = ""
    """None is unknown."""
    note: str = ""
    href: str = ""
    tone: str = ""
    """`high`, or a cluster's state."""
    bars: Sequence[Bar] = ()
    pill: str = ""


class Column(Struct, Generic[Item], frozen=True):
    title: str
    cell: Callable[[Item], Cell]
    sort: str = ""
    is_number: bool = True


class Choice(Struct, frozen=True):
    text: str
    href: str
    is_chosen: bool = False


class Table(Struct, frozen=True):
    name: str
    columns: Sequence[Column[object]]
    rows: Sequence[tuple[Sequence[Cell], bool]]
    """Each row's cells, and whether its figures are old."""
    matches: int
    address: Address | None = None
    """With its sort filled in. None for a table that cannot be searched, sorted or paged."""
    title: str = ""
    if_empty: str = "Nothing matches."
    more: str = ""
    """The link to the whole list, if the table shows only its first rows."""
    notes: Sequence[str] = ()

    @property
    def pages(self) -> int:
        return -(-self.matches // ROWS_A_PAGE)


class Gauge(Struct, frozen=True):
    resource: str
    title: str
    size: str
    bars: Sequence[Bar]
    figures: Sequence[tuple[str, str | None]]


class Plot(Struct, frozen=True):
    resource: str
    dots: Sequence[Dot]


class Page(Struct):
    title: str
    trail: Sequence[Choice] = ()
    """The pages above this one."""
    facts: Sequence[Cell] = ()
    gauges: Sequence[Gauge] = ()
    plots: Sequence[Plot] = ()
    choices: Sequence[Sequence[Choice]] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    status: int = 200


def table_of(
    name: str,
    columns: Sequence[Column[Item]],
    items: Sequence[Item],
    is_old: Callable[[Item], bool],
    **more: object,
) -> Table:
    """A column that says nothing in any row is left out."""
    cells = [[column.cell(item) for column in columns] for item in items]
    used = [at for at in range(len(columns)) if at == 0 or any(row[at] != Cell() for row in cells)]
    rows = [([row[at] for at in used], is_old(item)) for row, item in zip(cells, items, strict=True)]
    return Table(name, [columns[at] for at in used], rows, **{"matches": len(items), **more})  # type: ignore[misc, arg-type]
