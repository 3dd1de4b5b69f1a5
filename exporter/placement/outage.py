"""Who would be left without a node if some were deleted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct, structs

from exporter.model.quantity import Amounts
from exporter.model.records import Pod
from exporter.placement import words
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.growth import CAUSES, Cause, MoreNodes, grow
from exporter.placement.node_sets import NodeSet, members
from exporter.placement.nodes import ZONE
from exporter.placement.residents import comes_back, workload_of
from exporter.placement.trial import Batch, replay
from exporter.placement.verdict import CANNOT_TELL, DOES_NOT_FIT, FITS, Effort, Outcome, Verdict, judge

Loss = Literal["node", "zone"]
ByCause = Mapping[Cause, int]


class Stranded(Struct, frozen=True):
    """Like pods of one workload."""

    namespace: str
    workload_kind: str
    workload: str
    pool: str
    """Where they ran."""
    pods: int
    requests: Amounts
    cause: Cause
    reason: str
    is_certain: bool
    """Or else they may well find a node."""


class Outage(Struct, frozen=True):
    title: str
    """Such as `zone eu-west-1a`."""
    nodes: list[str]
    displaced: int
    """The pods that need another node."""
    stranded: int
    """How many of them find none, at the least."""
    unsure: int
    """How many more may find none."""
    rows: list[Stranded] = []
    doubts: list[str] = []
    trials: int = 0
    more_nodes: list[MoreNodes] = []
    needs_even_more: bool = False
    bare_pods: list[str] = []
    """No controller makes these again."""
    waiting_for_deletion: int = 0
    """At least so many more wait for as long as the lost nodes are still listed."""

    @property
    def verdict(self) -> Verdict:
        return DOES_NOT_FIT if self.stranded else CANNOT_TELL if self.doubts else FITS

    def by_cause(self, pool: str | None = None) -> ByCause:
        pods = Counter[Cause]()
        rows = [row for row in self.rows if pool in (None, row.pool)]
        for row in rows:
            pods[row.cause] += row.pods * row.is_certain
        unsure = self.unsure if pool is None else sum(row.pods for row in rows if not row.is_certain)
        pods["unknown"] += min(unsure, self.unsure)
        return pods


class Losses(Struct, frozen=True):
    """Of every node in turn, or of every zone."""

    worst: Outage
    of_cluster: ByCause
    """Each cause at its own worst, so that one cannot hide another."""
    by_pool: Mapping[str, ByCause]


class Displaced:
    """The pods of some nodes that their controllers would make again."""

    def __init__(self, cluster: Cluster, nodes: Iterable[int]) -> None:
        alike: dict[tuple[Group, str], list[Pod]] = defaultdict(list)
        for node in nodes:
            pool = cluster.pool_of.get(cluster.nodes.by_number[node].name, "")
            for pod, group in cluster.residents[node]:
                # The pods of an excluded node take room, if we can place them, but are not ours to judge.
                if comes_back(pod) and (pool or not group.doubts):
                    alike[cluster.successors[pod.key] if pod.terminating else group, pool].append(pod)
        self.pods = {Batch(g, len(pods), g.allowed, not pool): pods for (g, pool), pods in alike.items()}
        self.batches = list(self.pods)


def outage(cluster: Cluster, title: str, lost: NodeSet, barred: NodeSet, effort: Effort) -> Outage:
    """No node among `barred` could be added in place of those that are lost."""
    return _with_notes(cluster, lost, _outage(cluster, title, lost, barred, effort))


def _with_notes(cluster: Cluster, lost: NodeSet, found: Outage) -> Outage:
    pods = (pod for node in members(lost) for pod, _ in cluster.residents[node])
    bare = [
        pod.key
        for pod in pods
        if not (pod.template.controller or pod.template.tied_to_node or pod.terminating)
    ]
    waiting = _waiting_for_deletion(cluster, lost, Displaced(cluster, members(lost)))
    return structs.replace(found, bare_pods=sorted(bare), waiting_for_deletion=waiting)


def losses(cluster: Cluster, loss: Loss, effort: Effort) -> Losses | None:
    """None if there is nothing of the sort to lose."""
    ours = cluster.present & ~cluster.excluded
    if loss == "node":
        cases = [(f"node {cluster.nodes.by_number[node].name}", 1 << node, 0) for node in members(ours)][::-1]
    else:
        zones = sorted(cluster.nodes.by_label(ZONE).items())
        cases = [
            (f"zone {zone}", nodes & cluster.present, nodes) for zone, nodes in zones if zone and nodes & ours
        ]
    if not cases:
        return None
    share, outages = effort.shared_by(len(cases)), []
    for title, lost, barred in cases:
        effort.rest()
        outages.append(_outage(cluster, title, lost, barred, share))
    worst = max(
        range(len(cases)), key=lambda n: (outages[n].stranded, outages[n].unsure, outages[n].displaced)
    )
    if effort.trials(outages[worst].displaced) > share.trials(outages[worst].displaced):
        outages[worst] = _outage(cluster, *cases[worst], effort)
    by_pool: dict[str, Counter[Cause]] = {pool: Counter() for pool in cluster.pool_of.values()}
    of_cluster = Counter[Cause]()
    for each in [each for each in outages if each.stranded or each.unsure]:
        of_cluster |= Counter(each.by_cause())
        pools = {cluster.pool_of[name] for name in each.nodes if name in cluster.pool_of}
        for pool in pools:
            by_pool[pool] |= Counter(each.by_cause(pool if len(pools) > 1 else None))
    found = _with_notes(cluster, cases[worst][1], outages[worst])
    return Losses(found, _all(of_cluster), {pool: _all(pods) for pool, pods in by_pool.items()})


def _all(pods: Counter[Cause]) -> ByCause:
    return {cause: pods[cause] for cause in CAUSES}


def _outage(cluster: Cluster, title: str, lost: NodeSet, barred: NodeSet, effort: Effort) -> Outage:
    displaced = Displaced(cluster, members(lost))
    unreadable = cluster.nodes.names(lost & cluster.unreadable)
    with cluster.attempt():
        cluster.lose(lost)
        outcome = judge(cluster, displaced.batches, effort)
        found = Outage(
            title,
            cluster.nodes.names(lost),
            sum(batch.count for batch in displaced.batches if not batch.is_rival),
            outcome.best.unplaced,
            outcome.unsure + len(unreadable),
            doubts=[*outcome.doubts, *(f"node {name} has an unreadable pod" for name in unreadable)],
            trials=outcome.trials,
        )
        if not (outcome.best.left or outcome.unsure):
            return found
        rows = _unsure_rows(cluster, outcome, displaced) if outcome.unsure else []
        replay(cluster, outcome.best)
        growth = grow(cluster, outcome.best.left, barred)
        for batch, causes in growth.causes.items():
            reason = words.blockers(cluster, batch.group)
            rows += [_row(cluster, displaced.pods[batch][0], batch, n, c, reason) for c, n in causes.items()]
    rows.sort(key=lambda row: (not row.is_certain, -row.pods, row.namespace, row.workload))
    return structs.replace(found, rows=rows, more_nodes=growth.more, needs_even_more=growth.is_cut_short)


def _unsure_rows(cluster: Cluster, outcome: Outcome, displaced: Displaced) -> list[Stranded]:
    rows = []
    for batch, (pod, *_) in displaced.pods.items():
        doubts = batch.group.doubts
        most = batch.count if doubts else outcome.most_left.get(batch, 0)
        if (count := most - outcome.best.left.get(batch, 0)) > 0 and not batch.is_rival:
            row = _row(cluster, pod, batch, count, "unknown", doubts[0] if doubts else "may find no node")
            rows.append(structs.replace(row, is_certain=False))
    return rows


def _row(cluster: Cluster, pod: Pod, batch: Batch, count: int, cause: Cause, reason: str) -> Stranded:  # noqa: PLR0913, PLR0917 - a row's cells
    requests = words.requests_of(batch.group)
    return Stranded(
        *workload_of(pod), cluster.pool_of[pod.node], count, requests, cause, reason, is_certain=True
    )


def _waiting_for_deletion(cluster: Cluster, lost: NodeSet, displaced: Displaced) -> int:
    """A spread counts a dead node's domain, now empty, unless it honors taints."""

    def stuck() -> set[Batch]:
        return {batch for batch in spread if not cluster.feasible(batch.group, batch.nodes & ~lost)}

    spread = [
        batch
        for batch in displaced.batches
        if (rules := batch.group.replica.scheduling.spread) and not any(each.honors_taints for each in rules)
    ]
    with cluster.attempt():
        cluster.lose(lost)
        once_deleted = stuck()
        cluster.present |= lost
        return sum(batch.count for batch in stuck() - once_deleted)
