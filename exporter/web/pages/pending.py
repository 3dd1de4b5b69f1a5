"""The view of what waits for a node."""

from exporter.placement.waiting import Waiting
from exporter.queries.pending import Pending
from exporter.web.pages import lists, words
from exporter.web.pages.address import link
from exporter.web.pages.columns import workload_name
from exporter.web.pages.paging import paged
from exporter.web.pages.parts import Cell, Column, Page
from exporter.web.pages.site import Site

_Row = tuple[str, Waiting]


def pending(site: Site) -> Page:
    """What would help takes a simulation, so that is worked out for one cluster at a time."""
    address, notes = site.address, lists.unread(site, "pods")
    is_simulated = len(site.reports) == 1 and site.may_ask(Pending())
    answer = site.ask(Pending(namespace=address.namespace, in_brief=not is_simulated))
    rows = [(cluster, row) for cluster, its in answer.clusters.items() for row in its]

    def name(each: _Row) -> Cell:
        cluster, row = each
        where = [*[cluster] * (not address.cluster), row.namespace, row.workload_kind]
        href = link(cluster, "workloads" if address.cluster else "pending", namespace=row.namespace)
        return Cell(workload_name(row.workload, row.workload_kind), " · ".join(where), href)

    columns: list[Column[_Row]] = [
        Column("Workload", name, "name", is_number=False),
        Column("Pods", lambda each: Cell(f"{each[1].pods:,}", each[1].state), "pods"),
        Column(
            "Waiting for", lambda each: Cell(None if each[1].age is None else words.span(each[1].age)), "age"
        ),
        Column("Each requests", lambda each: Cell(words.amounts(each[1].requests)), is_number=False),
        Column("Why", lambda each: Cell(each[1].reason), is_number=False),
        Column("What would help", lambda each: Cell(each[1].help), is_number=False),
    ]
    sorts = {
        "age": lambda each: each[1].age or 0,
        "pods": lambda each: each[1].pods,
        "name": lambda each: each[1].workload,
    }
    if_empty = site.if_none("pods", "No pod waits. One that a quota refuses is never made: see Quotas.")
    table = paged(site, "pending", columns, rows, sorts, cluster_of=lambda each: each[0], if_empty=if_empty)
    return Page(
        f"Pending in {address.namespace}" if address.namespace else "Pending", tables=[table], notes=notes
    )
