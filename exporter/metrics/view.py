"""One cluster's rows at each level, with their labels. Each level is built when a family first asks."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from exporter.capacity.assessment import Assessment, Pool
from exporter.capacity.balance import DryRun, dry_run
from exporter.capacity.estimates import PodUsage
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.rollup import PodUsages, group
from exporter.config.settings import Settings
from exporter.config.values import exported_label_name
from exporter.metrics import text
from exporter.metrics.text import AmountsRow
from exporter.model.health import Statuses
from exporter.model.quantity import Amounts, total
from exporter.model.records import Pod, Template
from exporter.model.resources import Container
from exporter.model.selectors import Labels

Item = TypeVar("Item")
Formula = Callable[[PodUsages], Amounts]


class View:
    """Rows are keyed by their labels as text, so no two can print as the same series."""

    def __init__(
        self,
        cluster_labels: Labels,
        assessment: Assessment,
        statuses: Statuses,
        settings: Settings,
        began: float,
    ) -> None:
        """`began` is when this refresh did, by `time.perf_counter`."""
        self.cluster = text.labels(cluster_labels)
        self.assessment = assessment
        self.statuses = statuses
        self.settings = settings
        self._began = began
        self._workload_labels: dict[Template, str] = {}
        self._measured: dict[Formula, dict[str, Amounts]] = {}

    @property
    def elapsed(self) -> float:
        return round(time.perf_counter() - self._began, 6)

    @cached_property
    def pools(self) -> dict[str, Pool]:
        return {text.labels({"pool": pool.name}, after=self.cluster): pool for pool in self.assessment.pools}

    @cached_property
    def nodes(self) -> dict[str, NodeInfo]:
        """Pool by pool, since like rows in a run are quicker to write."""
        return {self.node_labels(host): host for pool in self.assessment.pools for host in pool.hosts}

    def namespaces(self, formula: Formula) -> Iterator[AmountsRow]:
        """Sums of workloads, which are far fewer than pods."""
        by_workload = self._measure_workloads(formula)
        for labels, workloads in self._workloads_by_namespace.items():
            yield labels, total([by_workload[workload] for workload in workloads])

    def workloads(self, formula: Formula) -> Iterable[AmountsRow]:
        return self._measure_workloads(formula).items()

    def pods(self, formula: Formula) -> Iterator[AmountsRow]:
        labels, readings = self._pods
        groups_of_one = zip(readings)
        return zip(labels, map(formula, groups_of_one), strict=True)

    def containers(self) -> Iterator[tuple[str, PodUsage, Container]]:
        for labels, reading in zip(*self._pods, strict=True):
            for container in reading.resources.containers:
                yield f'{labels},container="{text.escape(container.name)}"', reading, container

    @cached_property
    def waiting_by_namespace(self) -> dict[str, list[Pod]]:
        return _merge(self._waiting, self._namespace_of)

    @cached_property
    def waiting_by_workload(self) -> dict[str, list[Pod]]:
        return _merge(self._waiting, self._workload_of)

    @cached_property
    def dry_run(self) -> DryRun | None:
        return dry_run(self.assessment, self.settings.balance) if self.settings.balance else None

    def node_labels(self, host: NodeInfo) -> str:
        exported = _exported(self.settings.export_labels.nodes, host.node.labels)
        return text.labels({"node": host.node.name, "pool": host.pool, **exported}, after=self.cluster)

    @cached_property
    def namespace_labels(self) -> dict[str, str]:
        names = {template.namespace for template in (*self._bound, *self._waiting)}
        return {
            name: text.labels({"namespace": name, **self._inherited(name)}, after=self.cluster)
            for name in sorted(names)
        }

    def _measure_workloads(self, formula: Formula) -> dict[str, Amounts]:
        if formula not in self._measured:
            self._measured[formula] = {labels: formula(pods) for labels, pods in self._workloads.items()}
        return self._measured[formula]

    @cached_property
    def _workloads(self) -> dict[str, list[PodUsage]]:
        return {labels: [] for labels in self.waiting_by_workload} | _merge(self._bound, self._workload_of)

    @cached_property
    def _workloads_by_namespace(self) -> dict[str, list[str]]:
        namespace_of = {
            self._workload_of(each): self._namespace_of(each) for each in (*self._waiting, *self._bound)
        }
        return group(namespace_of, namespace_of.__getitem__)

    @cached_property
    def _pods(self) -> tuple[list[str], list[PodUsage]]:
        labels = [
            f'{workload},pod="{text.escape(each.pod.name)}",node="{text.escape(each.pod.node)}"'
            for workload, readings in self._workloads.items()
            for each in readings
        ]
        return labels, [each for readings in self._workloads.values() for each in readings]

    @cached_property
    def _bound(self) -> dict[Template, list[PodUsage]]:
        return group(self.assessment.bound, lambda each: each.pod.template)

    @cached_property
    def _waiting(self) -> dict[Template, list[Pod]]:
        return group(self.assessment.waiting, lambda pod: pod.template)

    def _namespace_of(self, template: Template) -> str:
        return self.namespace_labels[template.namespace]

    def _workload_of(self, template: Template) -> str:
        if template not in self._workload_labels:
            self._workload_labels[template] = self._label_workload(template)
        return self._workload_labels[template]

    def _label_workload(self, template: Template) -> str:
        start = self._namespace_of(template)
        if template.labels and (own := _exported(self.settings.export_labels.pods, template.labels)):
            exported = dict(sorted((self._inherited(template.namespace) | own).items()))
            start = text.labels({"namespace": template.namespace, **exported}, after=self.cluster)
        workload, kind = text.escape(template.workload), text.escape(template.workload_kind)
        return f'{start},workload="{workload}",workload_kind="{kind}"'

    def _inherited(self, namespace: str) -> dict[str, str]:
        labels = self.assessment.snapshot.namespace_labels.get(namespace, {})
        return _exported(self.settings.export_labels.namespaces, labels)


def _exported(keys: Iterable[str], labels: Labels) -> dict[str, str]:
    return dict(sorted([(exported_label_name(key), labels[key]) for key in keys if labels.get(key)]))


def _merge(
    by_template: Mapping[Template, list[Item]], labels_of: Callable[[Template], str]
) -> dict[str, list[Item]]:
    """Labels are worked out for each template rather than each pod."""
    rows: dict[str, list[Item]] = {}
    for template, items in by_template.items():
        rows.setdefault(labels_of(template), []).extend(items)
    return rows
