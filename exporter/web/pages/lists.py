"""The views that list clusters, pools, nodes, namespaces, workloads, pods or quotas."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from msgspec import structs

from exporter.kube.kinds.table import NODES, POD_USAGE, PODS, QUOTAS
from exporter.model.grouping import group
from exporter.model.human import counted, some_of
from exporter.model.quantity import CPU, MEMORY, SAMPLED
from exporter.queries.explore import (
    FILTERS,
    Explore,
    Level,
    Listing,
    SortKey,
    devices_in,
    has_words,
    is_device,
)
from exporter.queries.explore_rows import Row
from exporter.queries.node_plot import NodePlot
from exporter.web.pages import words
from exporter.web.pages.address import ROWS_A_PAGE, link
from exporter.web.pages.columns import NODE_STATES, columns_of, cost_of, gauges_of, labels_of, workload_name
from exporter.web.pages.health import STATES
from exporter.web.pages.parts import Cell, Choice, Page, Plot, Table, table_of
from exporter.web.pages.site import Site

_GLIMPSE = 8
_OF_PODS = ("namespaces", "workloads", "pods")


def overview(site: Site) -> Page:
    if not site.address.cluster:
        title = counted(len(site.fleet), "cluster") if site.fleet else "No clusters to watch yet"
        return Page(title, facts=_fleet_facts(site), tables=[listed(site, "clusters")] if site.fleet else [])
    [row], resource = site.ask(Explore()).rows, site.address.resource
    most = f"idle {resource}" if _usual_sort(site, "namespaces") == "idle" else f"{resource} requested"
    glimpses = [
        _glimpse(site, "pools", "Fullest pools"),
        _glimpse(site, "namespaces", f"Namespaces with the most {most}"),
    ]
    page = Page(row.name, facts=_facts(site, row), gauges=gauges_of(row), plots=_plots(site))
    page.tables, page.notes = (
        [each for each in glimpses if each.rows],
        [*_without_nodes(site), *_without_idle(site, glimpses[1])],
    )
    return page


def pools(site: Site) -> Page:
    return Page("Pools", tables=[listed(site, "pools")], notes=list(_without_nodes(site)))


def nodes(site: Site) -> Page:
    address = site.address
    page = Page("Nodes", plots=_plots(site), tables=[listed(site, "nodes")], notes=list(_without_nodes(site)))
    whole = site.ask(
        Explore(level="pools" if address.pool else "clusters", name=address.pool, limit=1000)
    ).rows
    states = {state: sum(row.counts.get(state, 0) for row in whole) for state in NODE_STATES}
    page.choices = [
        [
            Choice(f"{n:,} {s.replace('_', ' ')}", address.but(q=s), address.q == s)
            for s, n in states.items()
            if n
        ]
    ]
    if address.pool:
        _about(page, site, whole, address.pool, Choice("Pools", link(address.cluster, "pools")))
    return page


def namespaces(site: Site) -> Page:
    table = listed(site, "namespaces")
    return Page(
        "Namespaces", choices=[_resources(site)], tables=[table], notes=list(_without_idle(site, table))
    )


def workloads(site: Site) -> Page:
    address, table = site.address, listed(site, "workloads")
    page = Page(
        "Workloads", choices=[_resources(site)], tables=[table], notes=list(_without_idle(site, table))
    )
    if address.namespace:
        whole = site.ask(Explore(level="namespaces", name=address.namespace, across_clusters=True)).rows
        _about(
            page,
            site,
            whole,
            address.namespace,
            Choice("Namespaces", link(address.cluster, "namespaces")),
        )
        page.tables = [table, *(each for each in [_glimpse(site, "quotas", "Its quotas")] if each.rows)]
    return page


def pods(site: Site) -> Page:
    address, table = site.address, listed(site, "pods")
    page = Page("Pods", choices=[_resources(site)], tables=[table], notes=list(_without_idle(site, table)))
    if address.node:
        whole = site.ask(Explore(level="nodes", name=address.node)).rows
        pool = whole[0].facts["pool"] if whole else ""
        _about(
            page,
            site,
            whole,
            address.node,
            Choice(pool or "Nodes", link(address.cluster, "nodes", pool=pool)),
        )
    elif address.workload:
        whole = site.ask(
            Explore(level="workloads", name=address.workload, namespace=address.namespace, kind=address.kind)
        ).rows
        above = Choice(address.namespace, link(address.cluster, "workloads", namespace=address.namespace))
        _about(page, site, whole, workload_name(address.workload, address.kind), above)
    return page


def quotas(site: Site) -> Page:
    return Page(
        "Quotas",
        tables=[listed(site, "quotas")],
        notes=unread(site, QUOTAS.source),
    )


def listed(site: Site, level: Level) -> Table:
    """A sort can name its resource, as `requests_share:memory`."""
    address = site.address
    sort, _, resource = address.sort.partition(":")
    if sort not in get_args(SortKey):
        sort, resource = _usual_sort(site, level), ""
    order = address.order or ("asc" if sort == "name" else "desc")
    query = _question(
        site,
        level,
        sort,
        search="" if level == "clusters" else address.q,
        descending=order == "desc",
        offset=(address.page - 1) * ROWS_A_PAGE,
    )
    asked = _matching_clusters(site) if level == "clusters" else site
    found = asked.ask(structs.replace(query, resource=resource or address.resource))
    shown = structs.replace(address, sort=f"{sort}:{resource}".removesuffix(":"), order=order)
    if_empty = "Nothing matches." if address.q else f"There are no {level}."
    if level != "clusters":
        kind = QUOTAS if level == "quotas" else PODS if level in _OF_PODS else NODES
        if_empty = site.if_none(kind.source, if_empty)
    return _table(site, level, found, address=shown, if_empty=if_empty)


def _matching_clusters(site: Site) -> Site:
    """A query knows nothing of a cluster's state and labels, so they are searched here."""
    found = {
        name: report
        for name, report in site.reports.items()
        if has_words(
            site.address.q,
            [name, site.states[name], site.labels(name), *devices_in(report.assessment.totals.allocatable)],
        )
    }
    return structs.replace(site, fleet=found)


def _glimpse(site: Site, level: Level, title: str) -> Table:
    found = site.ask(_question(site, level, _usual_sort(site, level), descending=True, limit=_GLIMPSE))
    more = (
        link(site.address.cluster, level, namespace=site.address.namespace)
        if found.matches > _GLIMPSE
        else ""
    )
    return _table(site, level, found, title=title, more=more)


def _question(site: Site, level: Level, sort: Any, **more: Any) -> Explore:  # noqa: ANN401 - Explore's fields
    place = {name: getattr(site.address, name) for name in (*FILTERS[level], "resource")}
    return Explore(level=level, sort=sort, across_clusters=True, **place, **more)


def _usual_sort(site: Site, level: Level) -> str:
    if level not in _OF_PODS:
        return "fullest"
    has_idle = site.address.resource in SAMPLED and any(r.assessment.is_warm for r in site.reports.values())
    return "idle" if has_idle else "requests"


def _table(site: Site, level: Level, found: Listing, **more: object) -> Table:
    def is_old(row: Row) -> bool:
        return row.cluster in site.old if row.cluster else bool(site.old)

    columns, notes = columns_of(level, site, found.rows), words.sentences(found.notes)
    return table_of(level, columns, found.rows, is_old, matches=found.matches, notes=notes, **more)


def _about(page: Page, site: Site, rows: Sequence[Row], title: str, above: Choice) -> None:
    """Heads the page with the one pool, node, namespace or workload whose members it lists."""
    page.title, page.trail = title, [above]
    if len(rows) == 1:
        page.facts, page.gauges = _facts(site, rows[0]), gauges_of(rows[0]) if rows[0].shares else ()
    elif not rows and not site.old and all(state in ("up", "partial") for state in site.states.values()):
        page.status, page.notes = 404, ["There is none of this name now.", *page.notes]


def _facts(site: Site, row: Row) -> list[Cell]:
    counts = row.counts
    own = {
        key: value
        for key, value in row.facts.items()
        if value not in ("", "unknown") and not key.startswith("label:")
    }
    facts = [Cell(value.replace("_", " ") if key == "state" else value) for key, value in own.items()]
    facts += map(Cell, labels_of(row))
    countable = ("pods",) if site.address.node else ("nodes", "pods")
    facts += [Cell(counted(counts[name], name[:-1])) for name in countable if name in counts]
    if counts.get("pending"):
        facts.append(
            Cell(
                f"{counts['pending']:,} pending",
                href=link(row.cluster, "pending", namespace=site.address.namespace),
                tone="high",
            )
        )
    if row.monthly_cost is not None:
        facts.append(Cell(f"{cost_of(site, row).text} a month"))
    return facts


def _fleet_facts(site: Site) -> list[Cell]:
    states = list(site.states.values())
    return [Cell(pill=f"{states.count(state)} {state}", tone=state) for state in STATES if state in states]


def _plots(site: Site) -> list[Plot]:
    plots = [Plot(r, site.ask(NodePlot(resource=r, pool=site.address.pool)).dots) for r in (CPU, MEMORY)]
    return [each for each in plots if each.dots]


def _resources(site: Site) -> list[Choice]:
    requested = {
        r for report in site.reports.values() for r, n in report.assessment.totals.requests.items() if n
    }
    shown = [r for r in words.in_order(requested) if r in SAMPLED or is_device(r)][:_GLIMPSE]
    return [
        Choice(words.resource_name(r), site.address.but(resource=r), r == site.address.resource)
        for r in shown
    ]


def unread(site: Site, source: str) -> list[str]:
    """Why a source is unknown. Clusters with the same cause share a sentence."""
    problems = {
        name: report.assessment.snapshot.problems.get(source) for name, report in site.reports.items()
    }
    alike = group([name for name, problem in problems.items() if problem], problems.__getitem__)
    return [f"{some_of(names)}: {problem}." for problem, names in list(alike.items())[:_GLIMPSE]]


def _without_nodes(site: Site) -> Iterator[str]:
    if narrow := [name for name, report in site.reports.items() if report.scope.namespaces]:
        yield f"{some_of(narrow)}: only some namespaces are read, so the figures of nodes are unknown."


def _without_idle(site: Site, table: Table) -> Iterator[str]:
    if causes := unread(site, POD_USAGE.source):
        yield from (f"Usage and idle are unknown in {cause}" for cause in causes)
    elif table.rows and site.address.resource in SAMPLED and table.name in _OF_PODS:
        reports = site.reports.items()
        if cold := [name for name, each in reports if each.assessment.bound and not each.assessment.is_warm]:
            yield f"Idle is unknown in {some_of(cold)} until pods have had usage samples for reclaim.warm_up."
