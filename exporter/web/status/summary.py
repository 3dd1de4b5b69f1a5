"""What the page picks out of a report. All figures come from `capacity`."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import Literal

from msgspec import Struct

from exporter.capacity import rollup
from exporter.capacity.assessment import Assessment, Pool
from exporter.capacity.nodes import NodeInfo, Totals
from exporter.model.health import Problem, Statuses, in_sync
from exporter.model.quantity import CPU, PODS, SAMPLED, Amounts

State = Literal["down", "partial", "starting", "up"]
STATES: tuple[State, ...] = ("down", "partial", "starting", "up")

MOST_POOLS = 50
MOST_ROWS = 10


class Workload(Struct, frozen=True):
    namespace: str
    name: str
    kind: str
    pods: int
    requests: Amounts
    usage: Amounts
    idle: Amounts


def state_of(statuses: Statuses) -> State:
    has_problem = any(status.problem for status in statuses.values())
    if in_sync(statuses):
        return "partial" if has_problem else "up"
    return "down" if has_problem else "starting"


def problems_by_remedy(statuses: Statuses) -> dict[str, list[Problem]]:
    """Sources often fail for one reason, which is then said once."""
    distinct = dict.fromkeys(status.problem for status in statuses.values() if status.problem)
    return rollup.group(distinct, lambda problem: problem.remedy)


def oldest_data(statuses: Statuses, assessment: Assessment) -> float | None:
    """When a failed source whose data is still shown last worked."""
    shown = (statuses[source] for source in assessment.snapshot.known)
    return min((each.last_success for each in shown if not each.up and each.last_success), default=None)


def resources(figures: Totals) -> list[str]:
    """Those that most often run out come first: cpu, memory, devices, pod slots."""
    others = figures.allocatable.keys() - set(SAMPLED)
    return [*SAMPLED, *sorted(others, key=lambda name: ("/" not in name, name != PODS, name))]


def share(figures: Totals, measure: str, resource: str) -> float | None:
    amounts: Amounts = getattr(figures, measure)
    of = figures.sampled_allocatable if measure == "usage" else figures.allocatable
    return amounts[resource] / of[resource] if resource in amounts and of.get(resource) else None


def tightest(figures: Totals) -> tuple[float, str]:
    """The highest share of any resource that is requested, and that resource."""
    shares = ((share(figures, "requests", name) or 0, name) for name in figures.requests)
    return max(shares, default=(0, ""))


def largest_pools(assessment: Assessment) -> list[Pool]:
    return nlargest(MOST_POOLS, assessment.pools, key=lambda pool: pool.figures.allocatable.get(CPU, 0))


def fullest_nodes(assessment: Assessment) -> list[NodeInfo]:
    measured = (host for host in assessment.hosts if host.figures.requests)
    return nlargest(MOST_ROWS, measured, key=lambda host: tightest(host.figures)[0])


def most_idle(assessment: Assessment) -> Mapping[str, Sequence[Workload]] | None:
    """For cpu and for memory. None if no pod is warm."""
    groups = rollup.group(
        assessment.bound, lambda each: ((t := each.pod.template).namespace, t.workload, t.workload_kind)
    )
    idle = {key: amounts for key, pods in groups.items() if (amounts := rollup.idle(pods))}

    def top(resource: str) -> list[Workload]:
        keys = nlargest(MOST_ROWS, idle, key=lambda key: idle[key][resource])
        return [
            Workload(*key, len(pods := groups[key]), rollup.requests(pods), rollup.usage(pods), idle[key])
            for key in keys
            if idle[key][resource]
        ]

    return {resource: top(resource) for resource in SAMPLED} if idle else None
