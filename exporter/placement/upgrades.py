"""The verdict on a release whose pods partly run already.

Nothing that we read says whether a workload's template has changed, so its pods may stay or be restarted.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from msgspec import structs

from exporter.model.human import some_of
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.plans import Plan
from exporter.placement.stages import Stage, rivals_in
from exporter.placement.trial import Batch
from exporter.placement.verdict import CANNOT_TELL, FITS

Homes = Mapping[Plan, Sequence[tuple[int, Group]]]
"""The node of each pod that a plan replaces."""
Judge = Callable[[Mapping[Group, int], Sequence[Batch]], Stage]
"""It is given how many pods of each group have their nodes already, and the rivals of the rest."""


def take_away(cluster: Cluster, plans: Sequence[Plan]) -> Homes:
    """Removes the pods that the plans replace."""
    plan_of = {pod.key: plan for plan in plans for pod in plan.replaced}
    homes: dict[Plan, list[tuple[int, Group]]] = {plan: [] for plan in plans}
    for node, residents in enumerate(cluster.residents if plan_of else ()):
        for pod, group in [each for each in residents if each[0].key in plan_of]:
            cluster.remove(group, node)
            if not pod.terminating:
                homes[plan_of[pod.key]].append((node, group))
    cluster.unbound = [each for each in cluster.unbound if each[0].key not in plan_of]
    return homes


def judge_release(cluster: Cluster, plans: Sequence[Plan], homes: Homes, judge: Judge) -> Stage:
    """A verdict must hold both if every pod is placed anew and if those that can stay do."""
    rivals = rivals_in(cluster, frees_room=any(plan.replaced for plan in plans))
    anew = judge({}, rivals)
    # Rolling updates never free all the room at once, though a pod that waits can take what they do free.
    rolls = not any(plan.workload.recreates for plan in plans if plan.replaced)
    is_contested = any(cluster.feasible(each.group, each.nodes) for each in rivals)
    with cluster.attempt():
        if not (kept := _put_back(cluster, plans, homes)):
            return anew
        if anew.verdict != FITS and rolls and not is_contested:
            # The surges need nodes too, or they would wait, and take the places that other pods leave.
            surges = Counter({cluster.groups[plan.usual]: plan.surge for plan in plans})
            if (rolling := judge(kept - surges, [])).verdict == FITS:
                return structs.replace(rolling, is_in_place=True)
        if anew.verdict == CANNOT_TELL:
            return anew
        staying = judge(kept, rivals_in(cluster, frees_room=False))
    if staying.verdict == anew.verdict:
        return anew
    worse = staying if anew.verdict == FITS else anew
    names = some_of([plan.workload.title for plan in plans if homes.get(plan)])
    why = f"it depends on whether the pods of {names} are restarted, and where they then go"
    doubts = [f"{why}; at worst {each}" for each in worse.refusals] or worse.doubts
    return structs.replace(worse, refusals=[], doubts=doubts)


def _put_back(cluster: Cluster, plans: Sequence[Plan], homes: Homes) -> Counter[Group]:
    """Adds new pods where old ones were that requested as much, as far as the filters allow."""
    kept: Counter[Group] = Counter()
    wanted = []
    # Which pods a smaller count would end is unknown.
    for plan in [plan for plan in plans if 0 < len(homes.get(plan, ())) <= plan.replicas]:
        new = plan.usual.requests
        places = Counter(
            node
            for node, old in homes[plan]
            if all(old.replica.requests.get(resource, 0) >= amount for resource, amount in new.items())
        )
        # Those with volumes choose first.
        wanted += [(cluster.groups[pod.replica], count, places) for pod, count in reversed(plan.pods)]
    before = -1
    while kept.total() > before:  # an affinity or a spread may have waited for a later pod
        before = kept.total()
        for group, count, places in wanted:
            for node in [node for node in places if kept[group] < count and group.allowed >> node & 1]:
                while kept[group] < count and places[node] and _takes(cluster, group, node):
                    cluster.add(group, node)
                    kept[group] += 1
                    places[node] -= 1
    return kept


def _takes(cluster: Cluster, group: Group, node: int) -> bool:
    return not group.doubts and bool(cluster.feasible(group, 1 << node)) and cluster.has_room(group, node)
