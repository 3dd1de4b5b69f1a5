"""One cluster's rows at each level, with their labels. Each level is built when a family first asks."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from exporter.capacity.assessment import Assessment
from exporter.capacity.balance import DryRun, dry_run
from exporter.capacity.coverage import excess_resources
from exporter.capacity.figures import Members, PodUsage
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.pools import Pool
from exporter.capacity.workloads import Namespace, Workload, WorkloadKey, bound_pods
from exporter.config.values import exported_label_name
from exporter.metrics import text
from exporter.metrics.text import AmountsRow
from exporter.model.health import Statuses
from exporter.model.quantity import Amounts
from exporter.model.resources import Container
from exporter.model.selectors import Labels
from exporter.placement.simulation import Simulation


class View:
    """Rows are keyed by their labels as text, so no two can print as the same series."""

    def __init__(
        self,
        cluster_labels: Labels,
        assessment: Assessment,
        statuses: Statuses,
        began: float,
        simulation: Simulation | None = None,
    ) -> None:
        """`began` is when this refresh did, by `time.perf_counter`."""
        self.cluster = text.labels(cluster_labels)
        self.assessment = assessment
        self.statuses = statuses
        self.simulation = simulation
        self._exports = assessment.settings.export_labels
        self._began = began
        self._namespace_labels: dict[str, str] = {}

    @property
    def elapsed(self) -> float:
        return round(time.perf_counter() - self._began, 6)

    @cached_property
    def excess_resources(self) -> frozenset[str]:
        return excess_resources(self.assessment)

    @cached_property
    def pools(self) -> dict[str, Pool]:
        return {self.pool_labels(pool.name): pool for pool in self.assessment.pools}

    @cached_property
    def nodes(self) -> dict[str, NodeInfo]:
        """Pool by pool, since like rows in a run are quicker to write."""
        return {self.node_labels(info): info for pool in self.assessment.pools for info in pool.nodes}

    @cached_property
    def namespaces(self) -> dict[str, Namespace]:
        return {self.namespace_labels(each.name): each for each in self.assessment.namespaces}

    @cached_property
    def workloads(self) -> dict[str, Workload]:
        return {self.workload_labels(each.key): each for each in self.assessment.workloads}

    def pods(self, formula: Callable[[Any], Amounts], *, of_sizes: bool) -> Iterator[AmountsRow]:
        """Templates are all that a formula of requests or limits needs, and they are at hand."""
        groups_of_one = zip(self._pods.templates if of_sizes else self._pods)
        return zip(self._pod_labels, map(formula, groups_of_one), strict=True)

    def containers(self) -> Iterator[tuple[str, PodUsage, Container]]:
        for labels, pod in zip(self._pod_labels, self._pods, strict=True):
            for container in pod.resources.containers:
                yield f'{labels},container="{text.escape(container.name)}"', pod, container

    @cached_property
    def dry_run(self) -> DryRun | None:
        balance = self.assessment.settings.balance
        return dry_run(self.assessment, balance) if balance else None

    def pool_labels(self, name: str) -> str:
        return text.labels({"pool": name}, after=self.cluster)

    def node_labels(self, info: NodeInfo) -> str:
        exported = _exported(self._exports.nodes, info.node.labels)
        return text.labels({"node": info.node.name, "pool": info.pool, **exported}, after=self.cluster)

    def namespace_labels(self, name: str) -> str:
        if name not in self._namespace_labels:
            self._namespace_labels[name] = self._with_namespace(name, {})
        return self._namespace_labels[name]

    def workload_labels(self, key: WorkloadKey) -> str:
        if key.labels:
            start = self._with_namespace(key.namespace, _exported(self._exports.pods, dict(key.labels)))
        else:
            start = self.namespace_labels(key.namespace)
        return f'{start},workload="{text.escape(key.name)}",workload_kind="{text.escape(key.kind)}"'

    def _with_namespace(self, name: str, own: dict[str, str]) -> str:
        inherited = _exported(self._exports.namespaces, self.assessment.snapshot.namespace_labels(name))
        return text.labels({"namespace": name, **dict(sorted((inherited | own).items()))}, after=self.cluster)

    @cached_property
    def _pods(self) -> Members:
        return bound_pods(self.workloads.values())

    @cached_property
    def _pod_labels(self) -> list[str]:
        return [
            f'{start},pod="{text.escape(pod.name)}",node="{text.escape(pod.node)}"'
            for start, workload in self.workloads.items()
            for pod in workload.pods.records
        ]


def _exported(keys: Iterable[str], labels: Labels) -> dict[str, str]:
    return dict(sorted([(exported_label_name(key), labels[key]) for key in keys if labels.get(key)]))
