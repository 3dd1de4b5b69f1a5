"""Search, sort and pages for a list that is short enough to have whole."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import structs

from exporter.queries.explore import has_words
from exporter.web.pages.address import ROWS_A_PAGE
from exporter.web.pages.parts import Column, Item, Table, table_of
from exporter.web.pages.site import Site


def paged(  # noqa: PLR0913 - all that a table needs
    site: Site,
    name: str,
    columns: Sequence[Column[Item]],
    items: Sequence[Item],
    sorts: Mapping[str, Callable[[Item], Any]],
    *,
    cluster_of: Callable[[Item], str],
    if_empty: str = "There is nothing to show.",
) -> Table:
    """The first of `sorts` is the default."""
    address = site.address
    if address.q and items:

        def texts(item: Item) -> list[str]:
            cells = [column.cell(item) for column in columns]
            return [f"{cell.text or ''} {cell.note} {cell.pill}" for cell in cells]

        items, if_empty = [item for item in items if has_words(address.q, texts(item))], "Nothing matches."
    sort = address.sort if address.sort in sorts else next(iter(sorts))
    order = address.order or ("asc" if sort == "name" else "desc")
    start = (address.page - 1) * ROWS_A_PAGE
    shown = sorted(items, key=sorts[sort], reverse=order == "desc")[start : start + ROWS_A_PAGE]
    address = structs.replace(address, sort=sort, order=order)
    return table_of(
        name,
        columns,
        shown,
        lambda item: cluster_of(item) in site.old,
        matches=len(items),
        address=address,
        if_empty=if_empty,
    )
