"""A row of advice for each container and resource of a cluster, with what following it frees."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import rates_of, tariffs, worth
from exporter.capacity.rollup import MOST_UNKNOWN_PERCENT
from exporter.config.prices import Prices
from exporter.history.rules import Advice
from exporter.history.workloads import Subject
from exporter.model.human import exact
from exporter.model.quantity import largest
from exporter.model.records import Pod
from exporter.model.resources import Container


class Row(Struct, frozen=True):
    """Nanocores and bytes."""

    cluster: str
    subject: Subject
    container: Container
    resource: str
    pods: int
    recommended: int | None
    """None if it is withheld."""
    reason: str
    history_seconds: int
    freed: int
    """Requests, over all its pods. Below 0 where more is needed."""
    saving: int | None
    """Money an hour."""
    currency: str
    rank: int
    """The saving, or else what it would be at default rates."""

    @property
    def current(self) -> int:
        return self.container.requests[self.resource]

    @property
    def new_limit(self) -> int | None:
        """None unless the limit must rise."""
        limit = self.subject.limit(self.container, self.resource)
        return self.recommended if 0 < limit < (self.recommended or 0) else None


class RowMaker:
    def __init__(self, cluster: str, assessment: Assessment) -> None:
        self._cluster, self._tariffs = cluster, assessment.once(tariffs)
        self._prices = assessment.settings.prices or Prices()
        self._rates = rates_of(self._prices)
        self._largest_node = largest(*[info.node.allocatable for info in assessment.nodes])

    def rows(self, subject: Subject, resource: str, advice: Mapping[str, Advice]) -> Iterator[Row]:
        """`advice` is by container."""
        new = {name: each.recommended for name, each in advice.items() if each.recommended is not None}
        pods = subject.running
        sizes = [pod.template.resources for pod in pods]
        by_size = {each: _freed(each.containers, resource, new) for each in set(sizes)}
        for container in subject.containers:
            its, name = advice[container.name], container.name
            freed = [by_size[each].get(name, 0) for each in sizes]
            # A job's pods run for only some of the month.
            saving = self._saving(pods, resource, freed) if name in new and not subject.is_job else None
            remarks = self._remarks(subject, container, resource, new) if name in new else ()
            yield Row(
                self._cluster,
                subject,
                container,
                resource,
                len(pods),
                its.recommended,
                "; ".join([*its.reasons, *remarks]),
                its.history_seconds,
                sum(freed),
                saving,
                self._prices.currency,
                worth(resource, sum(freed), self._rates[resource]) if saving is None else saving,
            )

    def _saving(self, pods: Sequence[Pod], resource: str, freed: Sequence[int]) -> int | None:
        savings = [
            amount * tariff.unit_price(resource)
            for pod, amount in zip(pods, freed, strict=True)
            if (tariff := self._tariffs.get(pod.node))
        ]
        is_known = savings and (len(pods) - len(savings)) * 100 <= len(pods) * MOST_UNKNOWN_PERCENT
        return sum(savings) if is_known else None

    def _remarks(
        self, subject: Subject, container: Container, resource: str, new: Mapping[str, int]
    ) -> Iterator[str]:
        amount, limit = new[container.name], subject.limit(container, resource)
        if 0 < limit < amount:
            yield f"its limit of {exact(resource, limit)} must rise"
        if amount < limit and subject.pods and subject.pods[0].template.qos == "Guaranteed":
            yield "no longer Guaranteed"
        whole_pod, while_starting = of_pod(subject.all_containers, resource, new)
        if amount > container.requests[resource] and whole_pod > self._largest_node.get(resource, whole_pod):
            yield "no node has room for such a pod"
        if amount < container.requests[resource] and whole_pod < while_starting:
            yield "an init container requests more"
        if subject.template and not subject.as_written(container):
            yield "injected"


def _freed(containers: Sequence[Container], resource: str, new: Mapping[str, int]) -> dict[str, int]:
    """Of one pod, by container. The scheduler counts a pod at no less than its largest init container."""
    old = {each.name: each.requests[resource] for each in containers if each.role != "init"}
    freed = {name: amount - new.get(name, amount) for name, amount in old.items()}
    counted = max(of_pod(containers, resource, {})) - max(of_pod(containers, resource, new))
    in_all = sum(freed.values())
    return (
        freed if in_all in (counted, 0) else {name: each * counted // in_all for name, each in freed.items()}
    )


def of_pod(containers: Sequence[Container], resource: str, new: Mapping[str, int]) -> tuple[int, int]:
    """What it requests while it runs, and while it starts. App containers come last."""
    running = starting = 0
    for each in containers:
        if each.role == "init":
            starting = max(starting, running + each.requests[resource])
        else:
            running += new.get(each.name, each.requests[resource])
    return running, starting
