"""The view of who pays what."""

from collections.abc import Callable
from operator import attrgetter

from exporter.queries.cost import Cost
from exporter.queries.cost_table import UNALLOCATED, Row
from exporter.web.pages import words
from exporter.web.pages.address import link
from exporter.web.pages.paging import paged
from exporter.web.pages.parts import Bar, Cell, Choice, Column, Page
from exporter.web.pages.site import Site

_PARTS = {"cpu": "CPU", "memory": "Memory", "devices": "Devices", "total": "A month"}


def cost(site: Site) -> Page:
    address, exports = site.address, site.exposure.settings.export_labels
    labels = [f"label:{key}" for key in dict.fromkeys([*exports.namespaces, *exports.pods])]
    levels = ["namespace", *labels, "workload", "pool", *["cluster"] * (not address.cluster)]
    levels = [level for level in levels if site.may_ask(Cost(groups=(level,)))]
    by = address.by if address.by in levels else levels[0]
    answer = site.ask(Cost(groups=("cluster", by) if by == "pool" else (by,)))
    rows, totals = answer.leaves, [row for row in answer.rows if not row.path]
    most = max((row.percent for row in rows), default=0)

    def share(row: Row) -> Cell:
        return Cell(bars=[Bar("cost", row.percent / most if most else 0, f"{row.percent:.1f}%")])

    columns: list[Column[Row]] = [
        Column(_title(by), lambda row: _name(row, by, address.cluster), "name", is_number=False),
        Column("Share", share, is_number=False),
        *(Column(title, _money(key), key) for key, title in _PARTS.items()),
    ]
    sorts = {key: attrgetter(key) for key in reversed(_PARTS)} | {"name": attrgetter("path")}
    return Page(
        "Cost",
        facts=[Cell(f"{words.money(row.total, row.currency)} a month at this rate") for row in totals],
        choices=[[Choice(f"by {_title(each).lower()}", address.but(by=each), each == by) for each in levels]],
        tables=[paged(site, "costs", columns, rows, sorts, cluster_of=lambda _: min(site.old, default=""))],
        notes=[
            *words.sentences([*answer.errors, *answer.notes]),
            "These are estimates from your prices, not a bill.",
        ],
    )


def _title(level: str) -> str:
    return level.removeprefix("label:") if level.startswith("label:") else level.capitalize()


def _name(row: Row, by: str, cluster: str) -> Cell:
    *above, name = row.path
    if name == UNALLOCATED:
        return Cell("Unallocated", "what no pod is charged for")
    links = {
        "cluster": link(name, "cost"),
        "pool": link(row.path[0], "nodes", pool=name),
        "namespace": link(cluster, "workloads", namespace=name),
        "workload": link(cluster, "workloads", namespace=row.path[0], q=name.rpartition("/")[2]),
    }
    return Cell(name or "(none)", "".join(above), links.get(by, ""))


def _money(key: str) -> Callable[[Row], Cell]:
    return lambda row: Cell(words.money(value, row.currency) if (value := getattr(row, key)) else "")
