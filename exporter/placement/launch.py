"""Whether a manifest's pods would all run in one cluster."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.model.human import counted
from exporter.model.quantity import Amounts
from exporter.placement import words
from exporter.placement.alone import Tally, room_alone
from exporter.placement.cluster import Cluster
from exporter.placement.devices import DeviceClaims
from exporter.placement.growth import MoreNodes
from exporter.placement.lookup import Lookup
from exporter.placement.manifest import Manifest
from exporter.placement.plans import Plan, Planner
from exporter.placement.quotas import Quotas
from exporter.placement.stages import Stage, judge_stage, quotas_without
from exporter.placement.trial import Batch
from exporter.placement.verdict import CANNOT_TELL, DOES_NOT_FIT, FITS, Effort, Verdict, judge, worst_of

_MOST_PODS_COUNTED = 60_000
"""One at a time, over all of a manifest's workloads, to say how many there is room for."""


class WorkloadFit(Struct, frozen=True):
    name: str
    """Such as `Deployment/web`."""
    namespace: str
    requests: Amounts
    replicas: int
    replaces: int
    """How many pods it has there already."""
    sure: int
    """How many of its pods are admitted and placed, however it goes."""
    room: Tally
    """On the nodes, if the other workloads were not there."""
    room_is_exact: bool
    quota_room: int | None
    doubts: list[str]

    @property
    def fits(self) -> int | None:
        room = self.room.fits
        return room if room is None or self.quota_room is None else min(room, self.quota_room)


class Launch(Struct, frozen=True):
    verdict: Verdict
    reasons: list[str] = []
    """Why it does not fit, or else what is unknown."""
    trials: int = 0
    """On how many trials the verdict rests. 0 if it is proven."""
    more_nodes: list[MoreNodes] = []
    remedy: str = ""
    workloads: list[WorkloadFit] = []
    notes: list[str] = []


class Wishes(Struct, frozen=True, kw_only=True):
    more: int | None = None
    """So many pods are added to each workload, in place of what the manifest says."""
    allow_growth: bool = False
    by_node: bool = False


def launch(assessment: Assessment, lookup: Lookup, manifest: Manifest, wishes: Wishes) -> Launch:
    """Each workload must have its namespace, or none to ask about nodes alone."""
    claims = DeviceClaims(lookup, assessment)
    planner = Planner(assessment, claims, manifest.workloads)
    plans = [planner.plan(workload, wishes.more) for workload in manifest.workloads]
    cluster = Cluster(assessment, claims, [pod.replica for plan in plans for pod, _ in plan.pods])
    before, main, after = ([p for p in plans if p.workload.hook == hook] for hook in ("before", "", "after"))
    effort = Effort().shared_by(len(before) + len(after))
    surges = [note for plan in main for note in _surge_notes(cluster, plan)]

    def judged(together: Sequence[Plan]) -> Stage:
        return judge_stage(cluster, together, effort, allow_growth=wishes.allow_growth)

    # Hooks run one at a time: some beside the old release, and some beside the new.
    _take_away(cluster, before)
    stages = [judged([hook]) for hook in before]
    _take_away(cluster, main + after)
    stages += [judged([*main, hook]) for hook in after] or [judged(main)]

    unknown = [
        f"{name} looks as if it makes pods, and kubecap does not know how" for name in manifest.not_understood
    ]
    verdict = worst_of([stage.verdict for stage in stages] + [CANNOT_TELL] * len(unknown))
    refusals = [why for stage in stages for why in stage.refusals]
    worst = max(stages, key=lambda stage: (stage.lacks_nodes, sum(each.nodes for each in stage.more_nodes)))
    most = _MOST_PODS_COUNTED // max(1, sum(cluster.groups[plan.usual].has_rules for plan in plans))
    return Launch(
        verdict,
        list(dict.fromkeys(refusals or [*unknown, *(why for stage in stages for why in stage.doubts)])),
        max((stage.trials for stage in stages if stage.verdict == verdict), default=0),
        worst.more_nodes,
        worst.remedy,
        [_fit_of(cluster, plan, stages, most, by_node=wishes.by_node) for plan in plans],
        [
            *(surges if verdict != DOES_NOT_FIT else ()),
            *_notes(cluster, plans, lacks_nodes=worst.lacks_nodes),
        ],
    )


def _take_away(cluster: Cluster, plans: Sequence[Plan]) -> None:
    if keys := {pod.key for plan in plans for pod in plan.replaced}:
        for node, residents in enumerate(cluster.residents):
            for group in [group for pod, group in residents if pod.key in keys]:
                cluster.remove(group, node)
        cluster.unbound = [each for each in cluster.unbound if each[0].key not in keys]


def _fit_of(
    cluster: Cluster, plan: Plan, stages: Sequence[Stage], most: int, *, by_node: bool
) -> WorkloadFit:
    usual, group, workload = plan.pods[0][0], cluster.groups[plan.usual], plan.workload
    room, is_exact = room_alone(cluster, group, most, by_node=by_node)
    quota_room, _ = quotas_without([plan], cluster.lookup, workload.namespace).room(usual.demand)
    return WorkloadFit(
        workload.title,
        workload.namespace,
        usual.requests,
        plan.replicas,
        len(plan.replaced),
        min(stage.sure[plan] for stage in stages if plan in stage.sure),
        room,
        is_exact
        and (plan.is_uniform or (len(plan.pods) == 1 and quota_room is None))
        and group.possible & cluster.present == group.allowed & cluster.present,
        0 if plan.findings.refusals else quota_room,
        list(dict.fromkeys([*plan.findings.doubts, *group.doubts])),
    )


def _surge_notes(cluster: Cluster, plan: Plan) -> Iterator[str]:
    """A rolling update starts new pods before it ends the old."""
    text, running = plan.workload.max_surge, len(plan.replaced)
    surge = -(-plan.replicas * int(text[:-1]) // 100) if text.endswith("%") else int(text)
    extra = min(plan.replicas, plan.replicas + surge - running)
    if not (running and surge and extra > 0) or plan.findings.refusals:
        return
    group = cluster.groups[plan.usual]
    room, why = Quotas(cluster.lookup, plan.workload.namespace).room(plan.pods[0][0].demand)
    if room is None or room >= extra:
        is_placed = judge(cluster, [Batch(group, extra, group.allowed)], Effort(pods=0)).verdict == FITS
        why = "" if is_placed else "the nodes have no place for them"
    if why:
        yield (
            f"the rolling update of {plan.workload.title} starts {counted(extra, 'pod')} beside the old "
            f"ones, and {why}; it will go on only as far as maxUnavailable lets it"
        )


def _notes(cluster: Cluster, plans: Sequence[Plan], *, lacks_nodes: bool) -> Iterator[str]:
    priorities = (pod.template.priority for residents in cluster.residents for pod, _ in residents)
    lowest = min(priorities, default=2**31) if lacks_nodes else 2**31
    for plan in plans:
        workload, priority = plan.workload, plan.priority
        if priority.preempts and priority.value > lowest:
            yield f"{workload.title or 'the pod'} could preempt pods of lower priority; that is not counted"
        if workload.kind != "DaemonSet":
            continue
        if not plan.replicas:
            yield f"{workload.title} selects no node"
        selected = cluster.nodes.allowed(structs.replace(plan.usual, confinements=()))
        if names := cluster.nodes.names(selected & cluster.excluded):
            yield f"{workload.title} also selects {words.some(names)}, which kubecap leaves out"
