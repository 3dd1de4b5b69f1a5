"""Finds the samples that a request asks for, a few at a time, so that scrapes get their turn."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from exporter.capacity.figures import PodUsage
from exporter.config.settings import Settings
from exporter.fleet.report import Report
from exporter.model.selectors import Selector, matches
from exporter.web.metrics_api.documents import Sampled

Item = TypeVar("Item")

_ITEMS_PER_TURN = 250
_SOURCES: dict[str, tuple[str, ...]] = {"pods": ("pods", "pod_usage"), "nodes": ("nodes", "node_usage")}


class Query(Struct, frozen=True):
    plural: str
    namespace: str
    name: str
    labels: Selector
    fields: Selector

    def wants(self, found: Sampled) -> bool:
        return matches(self.labels, found.labels) and (
            not self.fields
            or matches(self.fields, {"metadata.name": found.name, "metadata.namespace": found.namespace})
        )


def can_answer(report: Report, plural: str) -> bool:
    """False as soon as a source fails. Gauges last until `stale_after`, but an autoscaler acts on this."""
    if plural == "pods" and report.cluster.namespaces:
        return bool(_namespaces_up(report))
    statuses, known = report.statuses, report.assessment.snapshot.known
    return all(source in known and statuses[source].up for source in _SOURCES[plural])


def covers(report: Report, namespace: str) -> bool:
    """Whether all of the namespace is read. An empty `namespace` means every namespace."""
    return not report.cluster.namespaces or namespace in _namespaces_up(report)


def _namespaces_up(report: Report) -> set[str]:
    """Among the `namespaces` of the cluster's entry."""
    statuses = [report.statuses[source] for source in _SOURCES["pods"]]
    return {name for name in report.cluster.namespaces if all(each.namespaces.get(name) for each in statuses)}


async def batches(
    reports: Sequence[Report], query: Query, settings: Settings
) -> AsyncIterator[list[Sampled]]:
    for report in reports:
        # On the cluster's clock, which has run on since the refresh.
        oldest = report.assessment.snapshot.now + (time.time() - report.made_at) - settings.stale_after
        batches = _pods(report, query) if query.plural == "pods" else _nodes(report, query)
        async for batch in batches:
            if wanted := [found for found in batch if found.sample.time >= oldest and query.wants(found)]:
                yield wanted


async def _pods(report: Report, query: Query) -> AsyncIterator[list[Sampled]]:
    usages: Iterable[PodUsage] = report.assessment.bound
    if query.namespace:
        found = [each.workloads for each in report.assessment.namespaces if each.name == query.namespace]
        usages = (pod for workloads in found for each in workloads for pod in each.pods)
    cluster, key = report.cluster.name, f"{query.namespace}/{query.name}"
    down = set(report.cluster.namespaces) - _namespaces_up(report)
    async for turn in _in_turns(usages):
        yield [
            Sampled(cluster, pod.template.namespace, pod.name, pod.labels, sample)
            for each in turn
            if ((pod := each.pod).key == key or not query.name)
            and (sample := each.sample)
            and pod.template.namespace not in down
        ]


async def _nodes(report: Report, query: Query) -> AsyncIterator[list[Sampled]]:
    snapshot = report.assessment.snapshot
    async for turn in _in_turns(snapshot.nodes):
        yield [
            Sampled(report.cluster.name, "", node.name, node.labels, sample)
            for node in turn
            if query.name in ("", node.name) and (sample := snapshot.node_samples.get(node.name))
        ]


async def _in_turns(items: Iterable[Item]) -> AsyncIterator[Sequence[Item]]:
    remaining = iter(items)
    while turn := list(islice(remaining, _ITEMS_PER_TURN)):
        await asyncio.sleep(0)
        yield turn
