"""The columns of each list, and the gauges above one."""

from collections.abc import Callable, Iterator, Sequence

from exporter.config.settings import Detail
from exporter.model.human import counted
from exporter.model.quantity import CPU, MEMORY, NANO, SAMPLED, total
from exporter.model.workload import OTHER
from exporter.queries.explore import Level, is_device
from exporter.queries.explore_rows import Row
from exporter.web.pages import words
from exporter.web.pages.address import link
from exporter.web.pages.parts import Bar, Cell, Column, Gauge
from exporter.web.pages.site import Site

HIGH = 0.9
NODE_STATES = ("not_ready", "draining", "cordoned")

_MOST_DEVICES = 4
_MOST_GAUGES = 12

Columns = list[Column[Row]]


def columns_of(level: Level, site: Site, rows: Sequence[Row]) -> Columns:
    name: Column[Row] = Column(
        level[:-1].capitalize(), lambda row: _NAMES[level](site, row), "name", is_number=False
    )
    cost: Column[Row] = Column("Cost a month", lambda row: cost_of(site, row), "cost")
    if level == "quotas":
        return [
            name,
            Column("Used", _quota_bar, "fullest", is_number=False),
            Column("Amount", _quota_amounts),
        ]
    if level in ("namespaces", "workloads", "pods"):
        return [
            name,
            *_of_pods(site, rows, level),
            cost,
            Column("Of it idle", lambda row: _money(site, row, row.monthly_idle_cost), "idle_cost"),
        ]
    counts: dict[str, Columns] = {
        "clusters": [Column("Nodes", _nodes, "nodes"), Column("Pending", _pending, "pending")],
        "pools": [Column("Nodes", _nodes, "nodes"), Column("Can grow by", _growth, "growth")],
        "nodes": [Column("Pods", lambda row: _count(row, "pods"), "pods")],
    }
    return [
        name,
        Column("Fullest", _fullest, "fullest"),
        *(
            Column(words.resource_name(r), _pressure(r), f"requests_share:{r}", is_number=False)
            for r in SAMPLED
        ),
        Column("Devices free", _devices, _by_free_gpus(site), is_number=False),
        *counts[level],
        cost,
    ]


def _cluster(site: Site, row: Row) -> Cell:
    labels = site.labels(row.name)
    age = f"as of {words.ago(site.old[row.name])}" if row.name in site.old else ""
    return Cell(row.name, _joined(age, labels), link(row.name), pill=site.states[row.name])


def _pool(site: Site, row: Row) -> Cell:
    scaling = "" if row.facts["scaling"] == "unknown" else row.facts["scaling"]
    return Cell(row.name, _note(site, row, scaling), link(row.cluster, "nodes", pool=row.name))


def _node(site: Site, row: Row) -> Cell:
    facts, state = row.facts, row.facts["state"]
    note = _note(site, row, facts["pool"], facts["zone"], facts["instance_type"], facts["capacity_type"])
    href = _if_shown(site, "pod", link(row.cluster, "pods", node=row.name))
    return Cell(row.name, note, href, pill="" if state == "ready" else state.replace("_", " "))


def _namespace(site: Site, row: Row) -> Cell:
    several = counted(row.counts["clusters"], "cluster") if "clusters" in row.counts else ""
    href = _if_shown(
        site, "workload", link(row.cluster, "workloads", namespace=row.name, resource=site.address.resource)
    )
    return Cell(row.name, _note(site, row, several, *labels_of(row)), href)


def _workload(site: Site, row: Row) -> Cell:
    namespace, kind = row.facts["namespace"], row.facts["kind"]
    href = link(
        row.cluster, "pods", namespace=namespace, workload=row.name, kind=kind, resource=site.address.resource
    )
    return Cell(
        workload_name(row.name, kind),
        _note(site, row, namespace, kind, *labels_of(row)),
        _if_shown(site, "pod", href),
    )


def workload_name(name: str, kind: str) -> str:
    """Bare pods and one-off Jobs have no lasting name, so they share the workload `_other`."""
    if name != OTHER:
        return name
    return {"Pod": "Pods with no controller", "Node": "Static pods"}.get(kind, f"Pods of any {kind}")


def _pod(site: Site, row: Row) -> Cell:
    facts, on_one_node = row.facts, bool(site.address.node)
    workload = link(
        row.cluster, "pods", namespace=facts["namespace"], workload=facts["workload"], kind=facts["kind"]
    )
    href = workload if on_one_node else link(row.cluster, "pods", node=facts["node"])
    return Cell(
        row.name, _note(site, row, facts["namespace"], "" if on_one_node else f"on {facts['node']}"), href
    )


def _quota(site: Site, row: Row) -> Cell:
    namespace = row.facts["namespace"]
    href = _if_shown(site, "workload", link(row.cluster, "workloads", namespace=namespace))
    return Cell(f"{namespace}: {row.facts['key']}", _note(site, row, row.name), href)


_NAMES: dict[Level, Callable[[Site, Row], Cell]] = {
    "clusters": _cluster, "pools": _pool, "nodes": _node, "namespaces": _namespace, "workloads": _workload,
    "pods": _pod, "quotas": _quota,
}  # fmt: skip


def _if_shown(site: Site, detail: Detail, href: str) -> str:
    return href if site.exposure.shows(detail) else ""


def _note(site: Site, row: Row, *facts: str) -> str:
    return _joined("" if site.address.cluster else row.cluster, *facts)


def _joined(*facts: str) -> str:
    return " · ".join(filter(None, facts))


def labels_of(row: Row) -> Iterator[str]:
    return (
        f"{key.removeprefix('label:')}={value}"
        for key, value in row.facts.items()
        if key.startswith("label:")
    )


def _figure(row: Row, measure: str, resource: str) -> str | None:
    return words.amount(resource, row.amounts.get(measure, {}).get(resource))


def _bar(row: Row, measure: str, resource: str, label: str = "") -> Bar:
    share = row.shares[measure].get(resource)
    return Bar(measure, share, "" if share is None else f"{label}{words.share(share)}")


def _fullest(row: Row) -> Cell:
    if not (most := row.fullest):
        return Cell(None if row.counts.get("nodes", 1) else "")
    return Cell(
        words.share(most.share),
        f"{most.resource}{' used' * (most.measure == 'usage')}",
        tone="high" * (most.share >= HIGH),
    )


def _pressure(resource: str) -> Callable[[Row], Cell]:
    def cell(row: Row) -> Cell:
        if not (allocatable := _figure(row, "allocatable", resource)):
            return Cell(None if row.counts.get("nodes", 1) else "")
        room = f"{_figure(row, 'schedulable', resource) or 'unknown'} of {allocatable} left"
        return Cell(note=room, bars=[_bar(row, "requests", resource), _bar(row, "usage", resource)])

    return cell


def _devices(row: Row) -> Cell:
    """GPUs always, and other devices where pods use them."""
    allocatable, requests = row.amounts["allocatable"], row.amounts["requests"]
    shown = [r for r in words.in_order(allocatable) if is_device(r) and (words.is_gpu(r) or requests.get(r))]
    lines = [f"{_figure(row, 'schedulable', r) or 'unknown'} of {allocatable[r]:,} {r}" for r in shown]
    return Cell("\n".join(lines[:_MOST_DEVICES]))


def _by_free_gpus(site: Site) -> str:
    """The sort by the kind of GPU that there are most of."""
    sizes = total([report.assessment.totals.allocatable for report in site.reports.values()])
    gpus = [resource for resource in sizes if words.is_gpu(resource)]
    return f"schedulable:{max(gpus, key=sizes.__getitem__)}" if gpus else ""


def _count(row: Row, name: str) -> Cell:
    return Cell(f"{row.counts[name]:,}" if name in row.counts else None)


def _nodes(row: Row) -> Cell:
    closed = [
        f"{row.counts[state]:,} {state.replace('_', ' ')}" for state in NODE_STATES if state in row.counts
    ]
    return Cell(_count(row, "nodes").text, ", ".join(closed))


def _pending(row: Row) -> Cell:
    if not (count := row.counts.get("pending")):
        return Cell(None if count is None else "0")
    return Cell(f"{count:,}", href=link(row.cluster, "pending"), tone="high")


def _growth(row: Row) -> Cell:
    if row.facts["scaling"] in ("fixed", "unlimited"):
        return Cell(row.facts["scaling"] if row.facts["scaling"] == "unlimited" else "")
    if (more := row.counts.get("more_nodes")) is None:
        return Cell(None)
    ceiling = _figure(row, "ceiling", CPU)
    return Cell(
        counted(more, "node") if more else "at its limit",
        f"to {ceiling} cores" if ceiling else "",
        tone="" if more else "high",
    )


def cost_of(site: Site, row: Row) -> Cell:
    cell = _money(site, row, row.monthly_cost)
    return Cell(f"at least {cell.text}") if cell.text and row.counts.get("unpriced_nodes") else cell


def _money(site: Site, row: Row, cost: float | None) -> Cell:
    return Cell(None if cost is None else words.money(cost, row.currency)) if site.has_prices else Cell()


def _quota_bar(row: Row) -> Cell:
    return (
        Cell(bars=[Bar("requests", row.fullest.share, words.share(row.fullest.share))])
        if row.fullest
        else Cell("none allowed")
    )


def _quota_amounts(row: Row) -> Cell:
    [resource] = row.amounts["hard"]
    return Cell(f"{_figure(row, 'used', resource)} of {_figure(row, 'hard', resource)}")


def _of_pods(site: Site, rows: Sequence[Row], level: Level) -> Columns:
    resource = site.address.resource
    longest = max(
        (row.amounts[m].get(resource) or 0 for row in rows for m in ("requests", "usage")), default=0
    )

    def figure(measure: str, title: str, *, blank_if_none: bool = False) -> Column[Row]:
        def cell(row: Row) -> Cell:
            figures = row.amounts.get(measure, {})
            return (
                Cell(_figure(row, measure, resource))
                if resource in figures and (figures[resource] or not blank_if_none)
                else Cell()
            )

        return Column(title, cell, measure)

    def bars(row: Row) -> Cell:
        amounts = {
            m: row.amounts[m].get(resource) for m in ("requests", "usage") if resource in row.amounts[m]
        }
        return Cell(
            bars=[Bar(m, None if n is None else n / longest) for m, n in amounts.items()] if longest else ()
        )

    def waiting(row: Row) -> Cell:
        count, name = row.counts.get("pending"), row.facts.get("namespace", row.name)
        return (
            Cell(f"{count:,}", href=link(row.cluster, "pending", namespace=name), tone="high")
            if count
            else Cell()
        )

    return [
        Column("Requests and usage", bars, is_number=False),
        figure("requests", "Requests"),
        figure("usage", "Usage"),
        figure("peak", "Peak of a pod", blank_if_none=True),
        figure("idle", "Idle"),
        figure("hpa_growth", "HPAs may add", blank_if_none=True),
        *([] if level == "pods" else [Column("Pods", lambda row: _count(row, "pods"), "pods")]),
        Column("Pending", waiting, "pending"),
    ]


def gauges_of(row: Row) -> list[Gauge]:
    """Of a cluster, a pool or a node."""
    allocatable = row.amounts["allocatable"]
    shown = [r for r in words.in_order(allocatable)[:_MOST_GAUGES] if allocatable.get(r)]
    return [_gauge(row, resource) for resource in shown]


def _gauge(row: Row, resource: str) -> Gauge:
    is_sampled, size = resource in SAMPLED, row.amounts["allocatable"][resource] or 0
    measures = ["usage"] * is_sampled + ["requests"] + ["limits"] * (resource in (CPU, MEMORY))
    bars = [_bar(row, m, resource, f"{_figure(row, m, resource)} · ") for m in measures]
    rooms = (
        ["schedulable"]
        + ["reclaimable"] * is_sampled
        + ["growth"] * bool(row.amounts.get("growth", {}).get(resource))
    )
    unit = " cores" if resource == CPU and size >= NANO else ""
    title, figures = words.resource_name(resource), [(m, _figure(row, m, resource)) for m in rooms]
    return Gauge(resource, title, f"{words.amount(resource, size)}{unit} allocatable", bars, figures)
