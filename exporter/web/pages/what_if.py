"""The views of the exporter's latest simulations. Asking for one simulates nothing."""

from collections.abc import Mapping

from exporter.capacity.cost import monthly
from exporter.model.human import counted, some_of
from exporter.placement.consolidation import NodeFate
from exporter.placement.outage import Loss, Outage, Stranded
from exporter.placement.simulation import Simulation
from exporter.placement.words import more_nodes
from exporter.queries.consolidation import SimulateConsolidation
from exporter.web.pages import words
from exporter.web.pages.address import link
from exporter.web.pages.paging import paged
from exporter.web.pages.parts import Cell, Choice, Column, Page, table_of
from exporter.web.pages.site import Site

_QUESTIONS = {
    "node": "the worst node goes",
    "zone": "the worst zone goes",
    "drain": "spare nodes are drained",
}
_CAUSES = {
    "growth": "until the autoscaler adds nodes",
    "room": "for lack of room",
    "pinned": "wherever nodes are added",
    "unknown": "for a cause that is unknown",
}


def what_if(site: Site) -> Page:
    address = site.address
    by = address.by if address.by in _QUESTIONS else "node"
    found = {name: report.simulation for name, report in site.reports.items() if report.simulation}
    page = _drain(site, found) if by == "drain" else _outages(site, found, "zone" if by == "zone" else "node")
    page.choices = [
        [
            Choice(text, link(address.cluster, address.view, by=key), key == by)
            for key, text in _QUESTIONS.items()
        ]
    ]
    if missing := [name for name in site.reports if name not in found]:
        page.notes = [
            f"There is no simulation of {some_of(missing)}. It follows once nodes and all pods are read.",
            *page.notes,
        ]
    if found:
        age = max(site.reports[name].assessment.snapshot.now - each.at for name, each in found.items())
        page.facts = [*page.facts, Cell(f"simulated {words.span(age)} ago")]
    return page


def _outages(site: Site, found: Mapping[str, Simulation], loss: Loss) -> Page:
    worst = [(name, each.losses[loss].worst) for name, each in found.items() if loss in each.losses]

    def outcome(outage: Outage) -> Cell:
        if outage.stranded:
            pods = f"{'at least ' * bool(outage.unsure)}{counted(outage.stranded, 'pod')}"
            return Cell(f"{pods} would wait", tone="high")
        return Cell(None, f"up to {outage.unsure:,} may wait") if outage.doubts else Cell("no pod would wait")

    def remedy(outage: Outage) -> Cell:
        return Cell(
            more_nodes(outage.more_nodes, is_cut_short=outage.needs_even_more) if outage.more_nodes else ""
        )

    columns: list[Column[tuple[str, Outage]]] = [
        Column(
            "Cluster",
            lambda e: Cell(e[0], href=link(e[0], site.address.view, by=loss)),
            "name",
            is_number=False,
        ),
        Column(
            "Loses",
            lambda e: Cell(e[1].title, f"{counted(e[1].displaced, 'pod')} must move"),
            is_number=False,
        ),
        Column("Then", lambda e: outcome(e[1]), "stranded", is_number=False),
        Column("It would take", lambda e: remedy(e[1]), is_number=False),
    ]
    page = Page(f"If {_QUESTIONS[loss]}")
    if not (site.address.cluster and worst and site.exposure.shows("workload")):
        sorts = {"stranded": lambda each: (each[1].stranded, each[1].unsure), "name": lambda each: each[0]}
        if_empty = "No node has a zone." if found and loss == "zone" else "There is nothing to show."
        page.tables = [
            paged(site, "outages", columns, worst, sorts, cluster_of=lambda e: e[0], if_empty=if_empty)
        ]
        return page
    [(cluster, outage)] = worst
    by_pods = {"pods": lambda row: (row.is_certain, row.pods), "name": lambda row: row.workload}
    page.tables = [
        table_of("outages", columns, worst, lambda each: each[0] in site.old),
        paged(
            site,
            "stranded",
            _stranded(site),
            outage.rows,
            by_pods,
            cluster_of=lambda _: cluster,
            if_empty="Every pod would find another node." if not outage.doubts else "No pod is sure to wait.",
        ),
    ]
    page.notes = words.sentences(
        [f"More pods may wait, as {each}" for each in outage.doubts if site.exposure.shows("pod")]
    )
    return page


def _stranded(site: Site) -> list[Column[Stranded]]:
    def name(row: Stranded) -> Cell:
        href = link(site.address.cluster, "workloads", namespace=row.namespace)
        return Cell(row.workload, f"{row.namespace} · {row.workload_kind} · in pool {row.pool}", href)

    return [
        Column("Workload", name, "name", is_number=False),
        Column("Pods", lambda row: Cell(f"{'' if row.is_certain else 'up to '}{row.pods:,}"), "pods"),
        Column("Each requests", lambda row: Cell(words.amounts(row.requests)), is_number=False),
        Column("They wait", lambda row: Cell(_CAUSES[row.cause], row.reason), is_number=False),
    ]


def _drain(site: Site, found: Mapping[str, Simulation]) -> Page:
    query = SimulateConsolidation()
    answer = query.combine(
        {name: query.recall(site.reports[name].scope, each) for name, each in found.items()}
    )
    rows = [(name, node) for name, saving in answer.clusters.items() for node in saving.consolidation.nodes]

    def name(each: tuple[str, NodeFate]) -> Cell:
        cluster, node = each
        where = " · ".join([*[cluster] * (not site.address.cluster), node.pool])
        return Cell(node.name, where, link(cluster, "nodes", q=node.name))

    def fate(node: NodeFate) -> Cell:
        if not node.held_by:
            return Cell("yes", f"{counted(len(node.moves), 'pod')} would move")
        # The reason may name a pod, which a server that is open to the network must not show.
        return Cell(None if node.is_unknown else "no", node.held_by if site.exposure.shows("pod") else "")

    def price(each: tuple[str, NodeFate]) -> Cell:
        hourly, currency = each[1].hourly_price, answer.clusters[each[0]].currency
        return Cell(words.money(monthly(hourly), currency) if hourly and not each[1].held_by else "")

    columns: list[Column[tuple[str, NodeFate]]] = [
        Column("Node", name, "name", is_number=False),
        Column("Can go", lambda each: fate(each[1]), "saving", is_number=False),
        Column("Saves a month", price),
    ]
    sorts = {
        "saving": lambda each: (not each[1].held_by, each[1].hourly_price or 0),
        "name": lambda each: each[1].name,
    }
    spare = sum(len(each.consolidation.removable) for each in answer.clusters.values())
    facts = [Cell(f"{spare:,} of {counted(len(rows), 'node')} could go together")] if rows else []
    if (saving := answer.clusters.get(site.address.cluster)) and saving.monthly:
        facts.append(Cell(f"which saves {words.money(saving.monthly, saving.currency)} a month"))
    return Page(
        f"If {_QUESTIONS['drain']}",
        facts=facts,
        tables=[paged(site, "nodes", columns, rows, sorts, cluster_of=lambda each: each[0])],
        notes=words.sentences([*answer.errors, *(answer.notes if site.exposure.shows("pod") else ())]),
    )
