"""The figures of every bound pod, and of any grouping of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from msgspec import Struct

from exporter.capacity.columns import Column, Key, numbered
from exporter.capacity.figures import FIELDS, PEAKS, Figures, Members, PodUsage, combined
from exporter.capacity.layout import Layout, PodGroups
from exporter.capacity.workloads import WorkloadKey
from exporter.model.records import Pod
from exporter.model.samples import Samples

_ROWS_AT_ONCE = 500


class PodTable(Struct, frozen=True, eq=False):
    layout: Layout
    samples: Samples
    sample_of: Column
    """Each pod's row in `samples`, or -1."""
    figures: Column
    """A line for each field of Figures."""
    highest: Mapping[tuple[int, str], tuple[int, int]]
    """Of the current samples of containers, by the workload's number and the container's name."""
    sampled_since: Column
    window: float
    period_end: float
    period_peaks: Column

    @property
    def peaks(self) -> Column:
        return self.figures[-len(PEAKS) :]

    def grouped(self, groups: PodGroups) -> Iterator[Members]:
        of_each = np.vstack([groups.sums(self.figures[: -len(PEAKS)]), groups.maxima(self.peaks)]).T
        for rows, templates, figures in zip(groups.rows, groups.templates, of_each, strict=True):
            yield Members(self, rows, templates, Figures(*figures.tolist()))

    def everyone(self) -> Members:
        return next(self.grouped(self.layout.grouped(np.zeros_like(self.layout.node_of))))

    def by_node(self) -> dict[str, Members]:
        return dict(zip(self.layout.nodes, self.grouped(self.layout.by_node), strict=True))

    def by_workload(self) -> dict[WorkloadKey, Members]:
        return dict(zip(self.layout.workloads, self.grouped(self.layout.by_workload), strict=True))

    def by_workload_and(self, of_node: Callable[[str], Key]) -> Iterator[tuple[WorkloadKey, Key, Members]]:
        """The pods of each workload, apart for each key that their nodes have. Workload by workload."""
        layout = self.layout
        keys, key_of = numbered(list(map(of_node, layout.nodes)))
        groups = layout.grouped(layout.workload_of * len(keys) + key_of[layout.node_of])
        for number, pods in zip(groups.numbers, self.grouped(groups), strict=True):
            yield layout.workloads[number // len(keys)], keys[number % len(keys)], pods

    def together(self, parts: Sequence[Members]) -> Members:
        rows = np.concatenate([each.rows for each in parts])
        templates = list(chain.from_iterable(each.templates for each in parts))
        return Members(self, rows, templates, combined(each.figures for each in parts))

    def where_not_whole(self, rows: Column) -> Column:
        found: Column = rows[self.figures[FIELDS.index("whole")][rows] == 0]
        return found

    def records(self, rows: Column) -> list[Pod]:
        return list(map(self.layout.pods.__getitem__, rows.tolist()))

    def usages(self, rows: Column) -> Iterator[PodUsage]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            pods, figures = self.records(some), self.figures[:, some].tolist()
            resources = [pod.template.resources for pod in pods]
            yield from map(PodUsage, *figures, pods, resources, repeat(self.samples))
