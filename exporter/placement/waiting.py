"""The pods that wait for a node or are not even admitted, and what would help."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.kube.kinds.controllers import Shortfall
from exporter.kube.kinds.table import DAEMON_SETS, JOBS, REPLICA_SETS, STATEFUL_SETS
from exporter.model.grouping import group as grouped
from exporter.model.quantity import PODS, Amounts, nonzero, round_up, without
from exporter.model.records import Pod
from exporter.placement import quotas, words
from exporter.placement.admission import admit
from exporter.placement.cluster import Cluster
from exporter.placement.devices import DeviceClaims
from exporter.placement.group import Group
from exporter.placement.growth import MoreNodes, grow
from exporter.placement.lookup import Findings, Lookup
from exporter.placement.node_sets import members
from exporter.placement.residents import workload_of
from exporter.placement.room import copies
from exporter.placement.trial import Batch, replay
from exporter.placement.verdict import Effort, judge

CONTROLLERS = (REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS, JOBS)

State = Literal["unschedulable", "waiting", "gated", "refused"]
"""`waiting` is for a scheduler to look at it. A `refused` pod was never made."""


class Waiting(Struct, frozen=True):
    """Like pods of one workload."""

    namespace: str
    workload_kind: str
    workload: str
    state: State
    pods: int
    age: int | None
    """Of the oldest, in seconds."""
    requests: Amounts
    """Of each."""
    reason: str
    help: str
    more_nodes: Sequence[MoreNodes] = ()


def without_nodes(assessment: Assessment, lookup: Lookup, namespace: str) -> Iterator[Waiting]:
    """In one namespace, or with none in all."""
    if not any(namespace in ("", pod.template.namespace) for pod in assessment.unbound):
        return
    cluster = Cluster(assessment, DeviceClaims(lookup, assessment))
    ours = [each for each in cluster.unbound if namespace in ("", each[0].template.namespace)]
    # With only some namespaces' pods, the room on no node is known.
    sees_nodes = "nodes" in assessment.snapshot.known and "pods" not in assessment.snapshot.lost_namespaces
    for (workload, state, *_), alike in grouped(
        ours, lambda e: (workload_of(e[0]), _state(e[0]), _sort(*e))
    ).items():
        oldest, group = min(alike, key=lambda each: each[0].created)
        remedy: tuple[str, Sequence[MoreNodes]] = "cannot tell, as the nodes were not read", ()
        if state == "gated":
            remedy = "whatever set the gate must remove it", ()
        elif sees_nodes:
            remedy = _help(cluster, group, 1 if oldest.template.tied_to_node else len(alike))
        yield _row(workload, oldest, len(alike), assessment, remedy)


def as_they_stand(assessment: Assessment, namespace: str) -> Iterator[Waiting]:
    """With no simulation, so without what would help. Workloads have the names that the gauges give them."""
    for workload in assessment.workloads:
        key = workload.key
        if workload.unbound and namespace in ("", key.namespace):
            for alike in grouped(
                workload.unbound, lambda pod: (_state(pod), pod.template.resources)
            ).values():
                oldest = min(alike, key=lambda pod: pod.created)
                yield _row((key.namespace, key.kind, key.name), oldest, len(alike), assessment, ("", ()))


def _row(
    workload: tuple[str, str, str],
    oldest: Pod,
    pods: int,
    assessment: Assessment,
    remedy: tuple[str, Sequence[MoreNodes]],
) -> Waiting:
    return Waiting(
        *workload,
        _state(oldest),
        pods,
        max(0, int(assessment.snapshot.now) - oldest.created) if oldest.created else None,
        without(nonzero(oldest.template.resources.requests), [PODS]),
        "it has a scheduling gate" if oldest.gated else oldest.scheduler_message,
        *remedy,
    )


def refused(lookup: Lookup, namespace: str) -> Iterator[Waiting]:
    """A controller's missing pods are put through admission again, as a refused pod leaves no record."""
    for kind in CONTROLLERS:
        for each in (kind.records(lookup.snapshot) or {}).values():
            if namespace in ("", each.workload.namespace) and (row := _refused(each, lookup)):
                yield row


def _state(pod: Pod) -> State:
    return "gated" if pod.gated else "unschedulable" if pod.unschedulable_since else "waiting"


def _sort(pod: Pod, group: Group) -> Group | None:
    """A DaemonSet's pods make one row, though each names its own node."""
    return None if pod.template.tied_to_node else group


def _help(cluster: Cluster, group: Group, count: int) -> tuple[str, Sequence[MoreNodes]]:
    outcome = judge(cluster, [Batch(group, count, group.allowed)], Effort(pods=0))
    if not outcome.best.left:
        if outcome.doubts:
            return f"cannot tell: {outcome.doubts[0]}", ()
        return "a node has room now; if the pods stay, the cause is one that kubecap does not see", ()
    with cluster.attempt():
        replay(cluster, outcome.best)
        growth, blockers = grow(cluster, outcome.best.left), words.blockers(cluster, group)
    if growth.more:
        return words.more_nodes(growth.more, is_cut_short=growth.is_cut_short), growth.more
    nodes = [cluster.nodes.by_number[node] for node in members(group.allowed & cluster.present)]
    if not nodes:
        return f"a change to the pod, as no node would take it even if empty: {blockers}", ()
    sizes = ({**node.allocatable, **cluster.devices.get(node.name, {})} for node in nodes)
    if not any(copies(group.replica.requests, size)[0] for size in sizes):
        return f"smaller requests, or a larger node than any that it may use: {blockers}", ()
    return f"a place on the nodes that it is tied to, as more like today's would not take it: {blockers}", ()


def _refused(shortfall: Shortfall, lookup: Lookup) -> Waiting | None:
    workload, findings = shortfall.workload, Findings()
    pod = admit(workload.template, workload.namespace, lookup, findings)
    claims = quotas.of_volume_claims(workload.claim_templates.values())
    room, reason = quotas.Quotas(lookup, workload.namespace).room(quotas.of_new_pod(pod, claims))
    count, remedy = shortfall.missing, "a larger quota, or smaller requests"
    if findings.refusals:
        reason, remedy = findings.refusals[0], "a change to the pod, or to what refuses it"
    elif room is not None and room < count:
        count -= room
    elif shortfall.since:
        reason, remedy = (
            "its ReplicaSet cannot make pods",
            "cannot tell; `kubectl describe` shows the refusal",
        )
    else:
        return None
    age = max(0, int(lookup.snapshot.now) - shortfall.since) if shortfall.since else None
    requests = round_up(pod.whole.requests)
    return Waiting(
        workload.namespace, workload.kind, workload.name, "refused", count, age, requests, reason, remedy
    )
