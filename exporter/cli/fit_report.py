"""Reads what `kubecap fit` needs, tallies it by pool and cluster, and prints the answer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

import msgspec
from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.fit import count_fits, fit
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.pools import Pool
from exporter.cli.options import Target
from exporter.cli.read_clusters import read_clusters
from exporter.cli.terminal import Cells, aligned, as_json, conclude, painted, write
from exporter.files.manifests import Workload
from exporter.kube.kinds import table
from exporter.logs import printable
from exporter.model.human import counted, exact
from exporter.model.quantity import MEMORY, PODS, base_units
from exporter.model.shape import Shape

NO_ROOM = 3
"""The exit code, apart from those for errors."""
_UNREADABLE = "unreadable pod"


class Tally(Struct, frozen=True, omit_defaults=True):
    """Of a cluster, a pool or a node."""

    name: str
    fits: int | None
    node_count: int
    nodes_with_room: int
    runs_out: dict[str, int]
    """For each resource, on how many nodes it is the first to."""
    ruled_out: dict[str, int]
    autoscaled: bool = False
    pools: Sequence["Tally"] = ()
    nodes: Sequence["Tally"] = ()


class Answer(Struct, frozen=True):
    workload: Workload
    clusters: Sequence[Tally]
    spread: bool

    @property
    def total(self) -> int | None:
        counts = [cluster.fits for cluster in self.clusters if cluster.fits is not None]
        return sum(counts) if counts else None

    @property
    def homes(self) -> list[str]:
        """The clusters that have room for all the replicas."""
        return [c.name for c in self.clusters if c.fits is not None and c.fits >= self.workload.replicas]

    @property
    def enough(self) -> bool:
        return bool(self.homes) or (self.spread and (self.total or 0) >= self.workload.replicas)

    @property
    def undecided(self) -> bool:
        """The known room is too little, but there are nodes whose room is unknown."""
        return not self.enough and any(_UNREADABLE in cluster.ruled_out for cluster in self.clusters)


def show(target: Target, workloads: Sequence[Workload], *, spread: bool, by_node: bool, output: str) -> None:
    found = read_clusters(
        target, lambda scope: [] if scope.namespaces else scope.requests([table.NODES, table.PODS])
    )
    assessments = {s.cluster: each for s, each in found.clusters if each.snapshot.known >= {"nodes", "pods"}}
    answers = [
        Answer(
            each, [_cluster(name, a, each.shape, by_node=by_node) for name, a in assessments.items()], spread
        )
        for each in workloads
    ]
    if not found.errors and any(answer.total is None for answer in answers):
        found.errors.append("no node's room is known")
    elif any(answer.undecided for answer in answers):
        found.errors.append("the answer depends on nodes with an unreadable pod")
    if output == "json":
        write([as_json({"workloads": list(map(_record, answers)), "errors": found.errors})])
    elif assessments:
        for index, answer in enumerate(answers):
            write([*[""] * bool(index), *_text(answer)])
    found.notes += _caveats(workloads, assessments)
    conclude(found)
    if not all(answer.enough for answer in answers):
        raise SystemExit(NO_ROOM)


def _cluster(name: str, assessment: Assessment, shape: Shape, *, by_node: bool) -> Tally:
    def of_pool(pool: Pool) -> Tally:
        nodes = sorted(pool.nodes, key=lambda info: info.node.name) if by_node else []
        tallies = tuple(_tally(info.node.name, [info], shape) for info in nodes)
        return msgspec.structs.replace(
            _tally(pool.name, pool.nodes, shape), autoscaled=pool.autoscaled, nodes=tallies or ()
        )

    pools = [of_pool(pool) for pool in sorted(assessment.pools, key=attrgetter("name"))]
    return msgspec.structs.replace(_tally(name, assessment.nodes, shape), pools=pools)


def _tally(name: str, nodes: Sequence[NodeInfo], shape: Shape) -> Tally:
    fits = [fit(shape, info) for info in nodes]
    return Tally(
        name,
        count_fits(shape, nodes),
        len(nodes),
        sum(1 for each in fits if each and each.count),
        _by_frequency([each.runs_out for each in fits if each]),
        _by_frequency([each.refusal if each else _UNREADABLE for each in fits]),
    )


def _by_frequency(reasons: Sequence[str]) -> dict[str, int]:
    return dict(Counter(sorted(filter(None, reasons))).most_common())


def _caveats(workloads: Sequence[Workload], assessments: Mapping[str, Assessment]) -> Iterator[str]:
    if len(workloads) > 1:
        yield "each workload is counted as if the others were not there"
    for workload in workloads:
        if 0 < (memory := workload.shape.requests.get(MEMORY, 0)) < 2**20:
            yield f"a memory request of {counted(memory, 'byte')} is tiny; did you mean Mi or Gi?"
    offered = {r for each in assessments.values() for r, n in each.totals.allocatable.items() if n}
    if offered and (lacking := {r for each in workloads for r in _requests(each.shape)} - offered):
        yield f"no node has {' or '.join(sorted(lacking))}; they have {', '.join(sorted(offered))}"
    waiting = [f"{len(each.waiting):,} in {name}" for name, each in assessments.items() if each.waiting]
    if waiting:
        yield f"pods that already wait for a node may take some of the room: {', '.join(waiting)}"


def _requests(shape: Shape) -> dict[str, int]:
    return {resource: amount for resource, amount in shape.requests.items() if amount and resource != PODS}


def _record(answer: Answer) -> dict[str, object]:
    workload = answer.workload
    return {
        "name": workload.name,
        "requests": {resource: base_units(resource, n) for resource, n in _requests(workload.shape).items()},
        "replicas": workload.replicas,
        "fits": answer.total,
        "enough": answer.enough,
        "unchecked": workload.unchecked,
        "clusters": msgspec.to_builtins(answer.clusters),
    }


def _text(answer: Answer) -> Iterator[str]:
    workload = answer.workload
    asks = ", ".join(f"{resource} {exact(resource, n)}" for resource, n in _requests(workload.shape).items())
    yield printable(
        f"Each pod{f' of {workload.name}' if workload.name else ''} requests {asks or 'nothing'}."
    )
    yield ""
    rows = [row for cluster in answer.clusters for row in _rows(cluster)]
    texts = aligned([("WHERE", "FITS", "ON NODES", "RUNS OUT FIRST", "RULED OUT"), *rows], right=(1, 2))
    yield painted(next(texts), bold=True)
    yield from texts
    yield ""
    yield painted(printable(_verdict(answer)), "green" if answer.enough else "red")
    if any(pool.autoscaled for cluster in answer.clusters for pool in cluster.pools):
        yield "These are today's nodes: an autoscaled pool may add more."
    if workload.unchecked:
        yield painted(printable(f"Not taken into account: {'; '.join(workload.unchecked)}."), "yellow")


def _rows(tally: Tally, branch: str = "", trunk: str = "") -> Iterator[Cells]:
    def reasons(counts: Mapping[str, int]) -> str:
        return ", ".join(why if tally.node_count == 1 else f"{why} ({n})" for why, n in counts.items())

    yield (
        f"{branch}{tally.name}{' (autoscaled)' if tally.autoscaled else ''}",
        "<unknown>" if tally.fits is None else str(tally.fits),
        f"{tally.nodes_with_room}/{tally.node_count}",
        # A cluster's pools say why, and repeating it all would not fit on a line.
        *(("", "") if tally.pools else (reasons(tally.runs_out), reasons(tally.ruled_out))),
    )
    parts = tally.pools or tally.nodes
    for part in parts:
        last = part is parts[-1]
        yield from _rows(part, trunk + ("└─ " if last else "├─ "), trunk + ("   " if last else "│  "))


def _verdict(answer: Answer) -> str:
    wanted, total = answer.workload.replicas, answer.total
    if total is None:
        return "The room is unknown."
    if answer.undecided:
        return f"Room for at least {total:,} more: whether {wanted:,} fit is unknown."
    if total < wanted:
        outcome = f"not enough for {wanted:,}"
    elif len(answer.homes) == len(answer.clusters):
        outcome = f"enough for {wanted:,}{' in any cluster' if len(answer.homes) > 1 else ''}"
    elif answer.homes:
        outcome = f"enough for {wanted:,} in {' or '.join(answer.homes)}"
    elif answer.spread:
        outcome = f"enough for {wanted:,}, spread over clusters"
    else:
        outcome = f"no one cluster has enough for {wanted:,}; --spread lets them share"
    return f"Room for {total:,} more: {outcome}."
