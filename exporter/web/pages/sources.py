"""The view of how each source is doing."""

from exporter.model.health import SourceStatus
from exporter.web.pages import words
from exporter.web.pages.address import link
from exporter.web.pages.paging import paged
from exporter.web.pages.parts import Cell, Column, Page
from exporter.web.pages.site import Site

_Row = tuple[str, str, SourceStatus]

_ORDER = ("down", "starting", "up", "forbidden", "not served")


def sources(site: Site) -> Page:
    rows = [(name, *each) for name, report in site.reports.items() for each in report.statuses.items()]
    columns: list[Column[_Row]] = [
        Column(
            "Source",
            lambda row: Cell(row[1], "" if site.address.cluster else row[0], link(row[0])),
            "name",
            is_number=False,
        ),
        Column("State", lambda row: Cell(pill=_state(row[2])), "state", is_number=False),
        Column(
            "Last success", lambda row: Cell(words.ago(row[2].last_success) if row[2].last_success else "")
        ),
        Column(
            "Errors since the start",
            lambda row: Cell(", ".join(f"{n} {why}" for why, n in row[2].errors.items())),
        ),
        Column("Cause", _cause, is_number=False),
    ]
    sorts = {"state": lambda row: -_ORDER.index(_state(row[2])), "name": lambda row: row[1]}
    return Page("Sources", tables=[paged(site, "sources", columns, rows, sorts, cluster_of=lambda _: "")])


def _state(status: SourceStatus) -> str:
    if status.skipped:
        return status.skipped.replace("_", " ")
    return "up" if status.up else "down" if status.problem else "starting"


def _cause(row: _Row) -> Cell:
    status = row[2]
    return Cell(note=str(status.problem)) if status.problem and status.skipped != "not_served" else Cell()
