"""The columns of `allocations` for any nodes and pods, in a form that adds up across clusters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import structs

from exporter.capacity import rollup
from exporter.capacity.ceilings import Ceiling
from exporter.capacity.figures import PodUsage, PodUsages, figures_of
from exporter.capacity.nodes import NodeInfo, Totals, left_over, where_known
from exporter.capacity.nodes import add_up as nodes_add_up
from exporter.model.quantity import CPU, DRA, MEMORY, NOTHING, SAMPLED, Amounts, nonzero
from exporter.model.resources import PodResources

Cells = Mapping[str, int | None]
"""By resource. None is unknown, and makes any sum unknown. A missing key is none."""
Columns = dict[str, Cells]
"""A missing column is unknown for every resource."""


def of_pods(pods: PodUsages, wanted: Sequence[str], *, is_sampled: bool) -> Columns:
    columns: Columns = {"requested": rollup.requests(pods), "limit": nonzero(rollup.limits(pods))}
    for column, formula in (("utilization", rollup.usage), ("idle", rollup.idle)):
        if is_sampled and column in wanted:
            columns[column] = _or_unknown(formula(pods), SAMPLED if figures_of(pods).overdue else ())
    return columns


def with_nodes(columns: Columns, nodes: Sequence[NodeInfo], shared: Totals | None = None) -> Columns:
    """Whatever is shown of their pods, all of them count against the nodes. `shared` are more devices."""
    whole = where_known(nodes_add_up([*(each.totals for each in nodes), *filter(None, [shared])]), nodes)
    # A pod that could not be read may ask for anything.
    all_readable = all(each.totals.free for each in nodes)
    allocatable = _or_unknown(whole.allocatable, whole.uncounted)

    def with_zeros(column: str, of_all_pods: Amounts) -> Cells:
        otherwise = {r: 0 if all_readable and r in of_all_pods else None for r in allocatable}
        return {**otherwise, **{r: amount for r, amount in columns[column].items() if amount}}

    devices = {r: whole.free.get(r) for r in allocatable if r.startswith(DRA)}
    return {
        **columns,
        "requested": with_zeros("requested", whole.requests),
        "limit": with_zeros("limit", whole.limits),
        **(
            {"all_requests": whole.requests, "all_limits": whole.limits, "free_devices": devices}
            if all_readable
            else {}
        ),
        "allocatable": allocatable,
        "schedulable": _or_unknown(whole.schedulable, allocatable),
        "reclaimable": _or_unknown(whole.reclaimable, SAMPLED if nodes else ()),
    }


def of_pools(pools: Sequence[Ceiling], allocatable: Cells, shared: Totals | None = None) -> Columns:
    """One that is unlimited makes the sum unknown. `shared` are the devices of no pool."""
    counted = [resource for resource, amount in allocatable.items() if amount is not None]

    def cells(pool: Ceiling, amounts: Amounts) -> Cells:
        lacks = [r for r in counted if pool.growth and r not in pool.growth]
        return {**dict.fromkeys(allocatable), **dict.fromkeys(lacks, 0), **amounts}

    return {
        "ceiling": _sum([*(cells(each, each.capacity) for each in pools), shared.capacity if shared else {}]),
        "growth": _sum([cells(each, each.growth) for each in pools]),
    }


def _or_unknown(amounts: Amounts, expected: Iterable[str]) -> Cells:
    return {**dict.fromkeys(expected), **amounts}


def add_up(parts: Sequence[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {
        name: _sum([part[name] for part in parts]) for name in parts[0] if all(name in part for part in parts)
    }


def _sum(parts: Sequence[Cells]) -> Cells:
    sums: dict[str, int | None] = {}
    for part in parts:
        for resource, amount in part.items():
            so_far = sums.get(resource, 0)
            sums[resource] = None if so_far is None or amount is None else so_far + amount
    return sums


def free_by_sums(columns: Columns, *, limits_count: bool) -> Cells:
    """kubectl-view-allocations' Free. Unlike the gauge, it is of the row's sums, in any state."""
    if "all_requests" not in columns:
        return NOTHING
    allocatable, requests, limits = (
        {resource: amount or 0 for resource, amount in columns[name].items()}
        for name in ("allocatable", "all_requests", "all_limits")
    )
    return {
        **left_over(allocatable, requests, limits if limits_count else NOTHING),
        **columns["free_devices"],
    }


def by_container(pod: PodUsage) -> Iterator[tuple[str, PodUsage]]:
    """Each app container and sidecar, as if it were a pod of its own."""
    sample, containers = pod.sample, [each for each in pod.resources.containers if each.role != "init"]
    parts = sample.containers if sample else ()
    used = {name: {CPU: cpu, MEMORY: memory} for name, cpu, memory in parts}
    unused = {
        r: {c.name: max(0, c.requests[r] - used[c.name][r]) for c in containers if c.name in used}
        for r in SAMPLED
    }

    def share(idle: int, resource: str, name: str) -> int:
        """A peak is the pod's, so its idle goes to its containers by what each leaves unused."""
        return unused[resource].get(name, 0) * idle // max(idle, sum(unused[resource].values()), 1)

    for each in containers:
        its = used.get(each.name)
        is_whole = its is not None
        yield (
            each.name,
            structs.replace(
                pod,
                resources=PodResources(each.requests, each.limits, NOTHING, ()),
                sampled=is_whole,
                cpu=its[CPU] if its else 0,
                memory=its[MEMORY] if its else 0,
                whole=is_whole,
                overdue=pod.overdue and not is_whole,
                warm=pod.warm and is_whole,
                idle_cpu=share(pod.idle_cpu, CPU, each.name),
                idle_memory=share(pod.idle_memory, MEMORY, each.name),
            ),
        )
