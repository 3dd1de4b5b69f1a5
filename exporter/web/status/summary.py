"""What the page picks out of a report. All figures come from `capacity`."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import Literal

from exporter.capacity import rollup
from exporter.capacity.assessment import Assessment
from exporter.capacity.nodes import NodeInfo, Totals
from exporter.capacity.pools import Pool
from exporter.capacity.workloads import Workload
from exporter.model.health import Problem, Statuses, in_sync
from exporter.model.quantity import CPU, PODS, SAMPLED, Amounts

State = Literal["down", "partial", "starting", "up"]
STATES: tuple[State, ...] = ("down", "partial", "starting", "up")

MOST_POOLS = 50
MOST_ROWS = 10


def state_of(statuses: Statuses) -> State:
    has_problem = any(status.problem and not status.skipped for status in statuses.values())
    if in_sync(statuses):
        return "partial" if has_problem else "up"
    return "down" if has_problem else "starting"


def problems_by_remedy(statuses: Statuses) -> dict[str, list[Problem]]:
    """Sources often fail for one reason, which is then said once."""
    distinct = dict.fromkeys(
        status.problem for status in statuses.values() if status.problem and not status.skipped
    )
    return rollup.group(distinct, lambda problem: problem.remedy)


def oldest_data(statuses: Statuses, assessment: Assessment) -> float | None:
    """When a failed source whose data is still shown last worked."""
    shown = (statuses[source] for source in assessment.snapshot.known)
    return min((each.last_success for each in shown if not each.up and each.last_success), default=None)


def resources(totals: Totals) -> list[str]:
    """Those that most often run out come first: cpu, memory, devices, pod slots."""
    others = totals.allocatable.keys() - set(SAMPLED)
    return [*SAMPLED, *sorted(others, key=lambda name: ("/" not in name, name != PODS, name))]


def share(totals: Totals, measure: str, resource: str) -> float | None:
    amounts: Amounts = getattr(totals, measure)
    of = totals.sampled_allocatable if measure == "usage" else totals.allocatable
    return amounts[resource] / of[resource] if resource in amounts and of.get(resource) else None


def tightest(totals: Totals) -> tuple[float, str]:
    """The highest share of any resource that is requested, and that resource."""
    shares = ((share(totals, "requests", name) or 0, name) for name in totals.requests)
    return max(shares, default=(0, ""))


def largest_pools(assessment: Assessment) -> list[Pool]:
    return nlargest(MOST_POOLS, assessment.pools, key=lambda pool: pool.totals.allocatable.get(CPU, 0))


def fullest_nodes(assessment: Assessment) -> list[NodeInfo]:
    measured = (info for info in assessment.nodes if info.totals.requests)
    return nlargest(MOST_ROWS, measured, key=lambda info: tightest(info.totals)[0])


def most_idle(assessment: Assessment) -> Mapping[str, Sequence[Workload]] | None:
    """For cpu and for memory. None if no pod is warm."""
    warm = [each for each in assessment.workloads if each.totals.idle]

    def top(resource: str) -> list[Workload]:
        idle = [each for each in warm if each.totals.idle.get(resource)]
        return nlargest(MOST_ROWS, idle, key=lambda each: each.totals.idle[resource])

    return {resource: top(resource) for resource in SAMPLED} if warm else None
