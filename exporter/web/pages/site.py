"""What every view is made from."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from exporter.fleet.report import Report
from exporter.metrics.own import OwnState
from exporter.queries.query import Answer, Query
from exporter.web.answering import Exposure
from exporter.web.pages import health
from exporter.web.pages.address import Address


class RefusedError(Exception):
    """The server may not show this. The message says why."""


class Site(Struct, frozen=True, dict=True):
    address: Address
    fleet: Mapping[str, Report]
    exposure: Exposure
    own: OwnState
    notices: Sequence[str]

    @cached_property
    def reports(self) -> Mapping[str, Report]:
        """Of the clusters that the page is about."""
        return {name: report for name, report in self.fleet.items() if self.address.cluster in ("", name)}

    @cached_property
    def states(self) -> dict[str, health.State]:
        return {name: health.state_of(report) for name, report in self.reports.items()}

    @cached_property
    def old(self) -> dict[str, float]:
        """The clusters whose figures have outlasted a failure, and since when."""
        return {
            name: since for name, report in self.reports.items() if (since := health.last_confirmed(report))
        }

    @cached_property
    def has_prices(self) -> bool:
        return any(report.scope.settings.prices for report in self.reports.values())

    def labels(self, cluster: str) -> str:
        return " ".join(f"{key}={value}" for key, value in self.fleet[cluster].cluster.labels.items())

    def if_none(self, source: str, if_sure: str) -> str:
        """What an empty list says. It reassures only if the source is current in every cluster."""
        current = [health.is_current(report, source) for report in self.reports.values()]
        if all(current):
            return if_sure
        if any(current):
            return "There are none in the clusters that could be read."
        return f"Cannot tell, as the {source} are not read now."

    def may_ask(self, query: Query[Any, Any]) -> bool:
        return not self.exposure.refusal(query)

    def ask(self, query: Query[Any, Answer]) -> Answer:
        if refusal := self.exposure.refusal(query):
            raise RefusedError(refusal)
        return query.answer((report.scope, report.assessment) for report in self.reports.values())
