"""What samples say of a pod, or of a group of pods."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from exporter.model.records import Pod, Template
from exporter.model.resources import PodResources
from exporter.model.samples import Sample

if TYPE_CHECKING:
    from exporter.capacity.pod_table import PodTable

NO_PEAK = -1


class Figures(Struct, frozen=True, gc=False):
    """Of a group, each is the sum over its pods, except that a peak is the highest."""

    sampled: int
    """It has a fresh sample."""
    whole: int
    """The sample has every running container."""
    unsampled: int
    """It runs, and has no whole sample."""
    overdue: int
    """It is unsampled, though it has run for long enough on a node that is Ready."""
    warm: int
    """There is a sample, and there have been for `warm_up`."""
    cpu: int
    memory: int
    whole_cpu: int
    whole_memory: int
    estimate_cpu: int
    estimate_memory: int
    idle_cpu: int
    idle_memory: int
    held_cpu: int
    held_memory: int
    """The larger of the request and the usage."""
    peak_cpu: int
    peak_memory: int


FIELDS = Figures.__struct_fields__
PEAKS = ("peak_cpu", "peak_memory")
OF_NO_PODS = Figures(*[NO_PEAK if name in PEAKS else 0 for name in FIELDS])


class PodUsage(Figures, frozen=True, gc=False):
    """A bound pod with its figures."""

    pod: Pod
    resources: PodResources
    samples: Mapping[str, Sample]

    @property
    def sample(self) -> Sample | None:
        return self.samples[self.pod.key] if self.sampled else None


class PodUsages(Protocol):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[PodUsage]: ...


class Members(Struct, frozen=True, eq=False, gc=False):
    """Some rows of the table. Their PodUsage objects are made anew for whoever asks."""

    table: "PodTable | None"
    rows: Any
    """An array of their numbers."""
    templates: Sequence[Template]
    """One for each pod."""
    figures: Figures

    @property
    def records(self) -> list[Pod]:
        return self.table.records(self.rows) if self.table else []

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[PodUsage]:
        return self.table.usages(self.rows) if self.table else iter(())


NOBODY = Members(None, (), (), OF_NO_PODS)


def figures_of(pods: PodUsages) -> Figures:
    if type(pods) is Members:
        return pods.figures
    if len(pods) == 1:
        [only] = pods
        return only
    if not pods:
        return OF_NO_PODS
    return combined(pods)


def combined(parts: Iterable[Figures]) -> Figures:
    columns = zip(*map(_fields_of, parts), strict=True)
    return Figures(*[(max if name in PEAKS else sum)(its) for name, its in zip(FIELDS, columns, strict=True)])


def without_whole_samples(pods: PodUsages) -> list[PodUsage]:
    """Makes no PodUsage for the other pods, which are nearly all."""
    if type(pods) is Members and pods.table:
        return list(pods.table.usages(pods.table.where_not_whole(pods.rows)))
    return [each for each in pods if not each.whole]


_fields_of = attrgetter(*FIELDS)
