"""The containers in the samples of bound pods, as columns."""

import numpy as np

from exporter.capacity.columns import Column, Groups, numbered
from exporter.capacity.layout import Layout
from exporter.model.samples import Samples


class SampledContainers:
    def __init__(self, layout: Layout, samples: Samples, sample_of: Column) -> None:
        """`sample_of` has each pod's row in `samples`, or -1."""
        pods, edges = np.flatnonzero(sample_of >= 0), np.asarray(samples.edges)
        starts, sizes = edges[sample_of[pods]], np.diff(edges)[sample_of[pods]]
        # Each pod's run of containers, one after another.
        places = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        self._layout, self._pod_of = layout, np.repeat(pods, sizes)
        self._names, name_of = numbered(samples.names)
        self._name_of = name_of[places]
        self._amounts = np.array([samples.container_cpu, samples.container_memory])[:, places]

    def cover_their_pods(self) -> Column:
        """For each pod, whether its sample has every running container. One with no name stands for all."""
        layout, names = self._layout, self._names
        # A container that a sample names twice must not make up for one that it lacks.
        _, once = np.unique(self._paired(np.arange(len(layout.pods))), return_index=True)
        pairs, pair_of = np.unique(self._paired(layout.template_of)[once], return_inverse=True)
        counts = []
        for pair in pairs.tolist():
            running, name = layout.templates[pair // len(names)].running, names[pair % len(names)]
            counts.append(name in running if name else len(running))
        return np.bincount(self._pod_of[once], np.array(counts)[pair_of], len(layout.pods)) >= layout.running

    def highest(self) -> dict[tuple[int, str], tuple[int, int]]:
        """Cpu and memory, by the workload's number and the container's name."""
        groups, names = Groups(self._paired(self._layout.workload_of)), self._names
        return {
            (pair // len(names), names[pair % len(names)]): (cpu, memory)
            for pair, cpu, memory in zip(groups.numbers, *groups.maxima(self._amounts).tolist(), strict=True)
        }

    def _paired(self, of_pods: Column) -> Column:
        """For each container, one number that holds both its pod's item in `of_pods` and its name."""
        paired: Column = of_pods[self._pod_of] * len(self._names) + self._name_of
        return paired
