"""The figures of every bound pod, and of any grouping of them."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from exporter.capacity.columns import Column
from exporter.capacity.figures import FIELDS, NOBODY, PEAKS, Figures, Members, PodUsage
from exporter.capacity.layout import Layout, PodGroups
from exporter.model.records import Pod, Sample

_ROWS_AT_ONCE = 500


class PodTable(Struct, frozen=True, eq=False):
    layout: Layout
    samples: Sequence[Sample]
    """The latest of each pod. It counts only where the pod is `sampled`."""
    figures: Column
    """A line for each field of Figures."""
    sampled_since: Column
    window: float
    period_end: float
    """Time is cut into periods of one `window`. A peak spans this period and the one before."""
    period_peaks: Column

    @property
    def used(self) -> Column:
        return self.figures[FIELDS.index("cpu") :][:2]

    @property
    def peaks(self) -> Column:
        return self.figures[-len(PEAKS) :]

    def grouped(self, groups: PodGroups) -> list[Members]:
        columns = [*groups.sums(self.figures[: -len(PEAKS)]), *groups.maxima(self.peaks)]
        figures = map(Figures, *columns)
        return [Members(self, *each) for each in zip(groups.rows, groups.templates, figures, strict=True)]

    def everyone(self) -> Members:
        return (self.grouped(self.layout.grouped(np.zeros_like(self.layout.node_of))) or [NOBODY])[0]

    def records(self, rows: Column) -> list[Pod]:
        return list(map(self.layout.pods.__getitem__, rows.tolist()))

    def usages(self, rows: Column) -> Iterator[PodUsage]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            pods, figures = self.records(some), self.figures[:, some].tolist()
            samples = [
                self.samples[row] if has else None for row, has in zip(some.tolist(), figures[0], strict=True)
            ]
            yield from map(PodUsage, *figures, pods, [pod.template.resources for pod in pods], samples)
