"""Whether a manifest's pods would all run in one cluster."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.kube.kinds.controllers import Count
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
from exporter.placement.stages import MOST_PODS, Stage, judge_stage, quotas_without
from exporter.placement.trial import Batch
from exporter.placement.upgrades import Homes, judge_release, take_away
from exporter.placement.verdict import CANNOT_TELL, DOES_NOT_FIT, FITS, Effort, Verdict, judge, worst_of

_MOST_PODS_COUNTED = 60_000
"""One at a time, over all of a manifest's workloads, to say how many there is room for."""
_EVENTS = {"install": "a first install", "upgrade": "an upgrade"}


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
    is_in_place: bool = False


class Wishes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    more: Count | None = None
    """So many pods are added to each workload, in place of what the manifest says."""
    allow_growth: bool = False
    by_node: bool = False


def launch(assessment: Assessment, lookup: Lookup, manifest: Manifest, wishes: Wishes) -> Launch:
    """Each workload must have its namespace, or none to ask about nodes alone."""
    claims = DeviceClaims(lookup, assessment)
    planner = Planner(assessment, claims, manifest.workloads)
    plans = [planner.plan(workload, wishes.more) for workload in manifest.workloads]
    cluster = Cluster(assessment, claims, [pod.replica for plan in plans for pod, _ in plan.pods])
    # Before the stages, which take the old pods away.
    surges = [note for plan in plans for note in _surge_notes(cluster, plan)]
    stages = list(_stages(cluster, plans, planner.events, allow_growth=wishes.allow_growth))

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
            *(
                f"passed over {plan.workload.title}, as it is no hook of {_EVENTS[planner.events[0]]}"
                for plan in plans
                if not planner.runs(plan.workload)
            ),
        ],
        is_in_place=any(stage.is_in_place for stage in stages),
    )


def _stages(
    cluster: Cluster, plans: Sequence[Plan], events: Sequence[str], *, allow_growth: bool
) -> Iterator[Stage]:
    """Hooks run one at a time: some beside the old release, and some beside the new."""
    main = [plan for plan in plans if not plan.workload.hooks]
    before, after = (
        [plan for plan in plans if any(f"{when}-{event}" in plan.workload.hooks for event in events)]
        for when in ("pre", "post")
    )
    effort, pods_left = Effort().shared_by(len(before) + len(after)), MOST_PODS

    def judged(together: Sequence[Plan], homes: Homes) -> Stage:
        nonlocal pods_left
        if pods_left < 0:
            return Stage(doubts=[f"judging each hook takes more than the limit of {MOST_PODS:,} pods"])
        pods_left -= sum(plan.replicas for plan in together)
        judge_them = partial(judge_stage, cluster, together, effort=effort, allow_growth=allow_growth)
        return judge_release(cluster, together, homes, judge_them)

    take_away(cluster, before)
    yield from (judged([hook], {}) for hook in before)
    take_away(cluster, [hook for hook in after if hook not in before])
    homes = take_away(cluster, main)
    yield from (judged(together, homes) for together in [[*main, hook] for hook in after] or [main])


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
        min((stage.sure[plan] for stage in stages if plan in stage.sure), default=0),
        room,
        is_exact
        and (plan.is_uniform or (len(plan.pods) == 1 and quota_room is None))
        and group.possible & cluster.present == group.allowed & cluster.present,
        0 if plan.findings.refusals else quota_room,
        list(dict.fromkeys([*plan.findings.doubts, *group.doubts])),
    )


def _surge_notes(cluster: Cluster, plan: Plan) -> Iterator[str]:
    """A rolling update starts new pods before it ends the old."""
    extra = min(plan.replicas, plan.replicas + plan.surge - len(plan.replaced))
    if not (plan.replaced and plan.surge and extra > 0) or plan.findings.refusals:
        return
    group = cluster.groups[plan.usual]
    room, why = Quotas(cluster.lookup, plan.workload.namespace).room(plan.pods[0][0].demand)
    if room is None or room >= extra:
        is_placed = judge(cluster, [Batch(group, extra, group.allowed)], Effort(pods=0)).verdict == FITS
        why = "" if is_placed else "the nodes have no place for them"
    if why:
        yield (
            f"the rolling update of {plan.workload.title} starts {counted(extra, 'pod')} beside the old "
            f"ones, and {why}; "
        ) + (
            "it will go on only as far as maxUnavailable lets it"
            if len(plan.replaced) > plan.replicas - plan.unavailable
            else "if its template has changed it may stall, as maxUnavailable lets no old pod go first"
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
