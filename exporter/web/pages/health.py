"""How a cluster's reading is going, as the pages put it."""

from typing import Literal

from exporter.fleet.report import Report
from exporter.model.grouping import group
from exporter.model.health import Problem, in_sync

State = Literal["down", "partial", "starting", "up"]
STATES: tuple[State, ...] = ("down", "partial", "starting", "up")


def state_of(report: Report) -> State:
    if in_sync(report.statuses):
        return "partial" if problems_by_remedy(report) else "up"
    return "down" if problems_by_remedy(report) else "starting"


def problems_by_remedy(report: Report) -> dict[str, list[Problem]]:
    """Sources often fail for one reason, which is then said once."""
    failing = [each.problem for each in report.statuses.values() if each.problem and not each.skipped]
    by_kind = group(
        failing,
        lambda problem: problem if problem.reason == "forbidden" else (problem.reason, problem.remedy),
    )
    return group([first for first, *_ in by_kind.values()], lambda problem: problem.remedy)


def is_current(report: Report, source: str) -> bool:
    status = report.statuses.get(source)
    return bool(status and (status.up or status.skipped)) and source in report.assessment.snapshot.known


def last_confirmed(report: Report) -> float | None:
    """When a failed source whose data is still shown last worked. None if all that is shown is current."""
    shown = [
        status for source, status in report.statuses.items() if source in report.assessment.snapshot.known
    ]
    return min((each.last_success for each in shown if not each.up and each.last_success), default=None)
