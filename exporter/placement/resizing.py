"""Pods with other requests than they have."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from exporter.capacity.hpas import Target, target_of
from exporter.model.quantity import CPU, NANO, SAMPLED, Amounts
from exporter.model.records import Template
from exporter.model.resources import Container, Declared, Requirements, pod_resources


class NewRequests(Struct, frozen=True):
    """For one container of a workload, in place of those that it has. In nanocores and bytes."""

    cluster: str
    namespace: str
    workload_kind: str
    workload: str
    container: str
    requests: Amounts


class Resizer:
    def __init__(self, changes: Iterable[NewRequests]) -> None:
        self._by_workload: dict[Target, dict[str, Amounts]] = {}
        for each in changes:
            workload = each.namespace, each.workload_kind, each.workload
            self._by_workload.setdefault(workload, {})[each.container] = each.requests

    def requests(self, template: Template) -> Amounts:
        """Requests that are set for the pod as a whole stay."""
        requests, containers = template.resources.requests, template.resources.containers
        new = self._by_workload.get(target_of(template))
        if not new or template.scheduling.has_pod_requests:
            return requests
        before, after = _sum(containers, {}), _sum(containers, new)
        # The difference, so that the pod's overhead stays.
        return {**requests, **{r: requests[r] + after[r] - before[r] for r in SAMPLED}}


def _sum(containers: Sequence[Container], new: Mapping[str, Amounts]) -> Amounts:
    def declared(container: Container) -> Declared:
        requests = {**container.requests, **new.get(container.name, {})}
        nanos = {r: amount if r == CPU else amount * NANO for r, amount in requests.items()}
        return Declared(container.name, container.role, Requirements(nanos))

    return pod_resources(list(map(declared, containers)), Requirements(), {}).requests
