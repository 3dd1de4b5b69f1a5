"""The bound pods as rows, and all about them that no sample changes."""

from collections.abc import Sequence

import numpy as np

from exporter.capacity.columns import Column, Groups, numbered
from exporter.capacity.workloads import own_labels, workload_key
from exporter.config.settings import Settings
from exporter.model.records import Pod, Template
from exporter.model.snapshot import Snapshot


class PodGroups(Groups):
    def __init__(self, numbers: Column, templates: Column) -> None:
        super().__init__(numbers)
        self.rows = self.split(np.arange(len(numbers)))
        self.templates: list[list[Template]] = [each.tolist() for each in self.split(templates)]


class Layout:
    """`template_of`, `node_of` and `workload_of` give each pod's place in `templates`, `nodes` and so on."""

    def __init__(self, pods: Sequence[Pod], snapshot: Snapshot, settings: Settings) -> None:
        self.pods = pods
        self.keys = [pod.key for pod in pods]
        self.created = np.array([pod.created for pod in pods], np.int64)
        self.templates, self.template_of = numbered([pod.template for pod in pods])
        self._templates = np.fromiter(self.templates, object)[self.template_of]
        self.running = np.array([len(each.running) for each in self.templates])[self.template_of]
        """How many containers each pod should have a sample of."""
        self.nodes, self.node_of = numbered([pod.node for pod in pods])

        # A key is worked out once for pods that are alike.
        if settings.export_labels.pods:
            kinds, kind_of = numbered([(pod.template, own_labels(pod, snapshot, settings)) for pod in pods])
        else:
            kinds, kind_of = [(template, ()) for template in self.templates], self.template_of
        self.workloads, of_kind = numbered([workload_key(each, settings, own) for each, own in kinds])
        self.workload_of = of_kind[kind_of]
        self.containers: list[dict[str, None]] = [{} for _ in self.workloads]
        """The names of each workload's containers."""
        for (template, _), workload in zip(kinds, of_kind.tolist(), strict=True):
            self.containers[workload] |= {each.name: None for each in template.resources.containers}
        self.by_node, self.by_workload = self.grouped(self.node_of), self.grouped(self.workload_of)

    def grouped(self, numbers: Column) -> PodGroups:
        return PodGroups(numbers, self._templates)

    def rows_in(self, earlier: "Layout") -> Column:
        """Where each pod was, or -1. Names are reused, so this goes by UID."""
        if earlier is self:
            return np.arange(len(self.pods))
        rows = {pod.uid: row for row, pod in enumerate(earlier.pods)}
        return np.array([rows.get(pod.uid, -1) for pod in self.pods], np.intp)
