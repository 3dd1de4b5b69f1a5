"""The pods that a cluster has, as replicas."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import structs

from exporter.capacity.hpas import target_of
from exporter.kube.kinds.table import RESOURCE_CLAIMS
from exporter.model.quantity import PODS, Amounts, nonzero, shared, total
from exporter.model.records import Pod, Template
from exporter.model.selectors import Labels
from exporter.placement.devices import DeviceClaims
from exporter.placement.lookup import Findings, Lookup
from exporter.placement.replica import Confinement, Exclusive, Replica, spread_with
from exporter.placement.resizing import NewRequests, Resizer
from exporter.placement.rules import label_keys
from exporter.placement.volumes import of_volumes

_NO_LABELS: Labels = {}


def workload_of(pod: Pod) -> tuple[str, str, str]:
    """Namespace, kind and name. A bare pod is a workload by itself."""
    namespace, kind, name = target_of(pod.template)
    return namespace, kind, name or pod.name


def comes_back(pod: Pod) -> bool:
    """Whether a controller would make it again elsewhere. Most replace a pod as soon as it terminates."""
    template = pod.template
    is_replaced = pod.terminating and template.workload_kind != "StatefulSet"
    return bool(template.controller) and not (template.tied_to_node or is_replaced)


class Residents:
    def __init__(
        self,
        lookup: Lookup,
        claims: DeviceClaims,
        newcomers: Iterable[Replica],
        resized: Sequence[NewRequests],
    ) -> None:
        self._lookup, self._claims, pods = lookup, claims, lookup.snapshot.pods
        rules = {pod.template.scheduling for pod in pods} | {each.scheduling for each in newcomers}
        self._keys = {key for each in rules for key in label_keys(each)}
        self._holders = Counter(f"{pod.template.namespace}/{name}" for pod in pods for name in pod.claims)
        self._resizer = Resizer(resized)
        self._usual: dict[Template, Replica] = {}
        self._replicas: dict[object, Replica] = {}

    def replica_of(self, pod: Pod) -> Replica:
        template = pod.template
        if (
            pod.labels is not template.usual_labels
            or pod.volume_claims
            or pod.claims
            or pod.terminating
            or not pod.node
        ):
            return self._shared(pod, terminating=pod.terminating)
        if template not in self._usual:
            self._usual[template] = self._shared(pod, terminating=False)
        return self._usual[template]

    def successor_of(self, pod: Pod) -> Replica:
        """What its controller would make in its place."""
        return self._shared(pod, terminating=False)

    def _shared(self, pod: Pod, *, terminating: bool) -> Replica:
        template, findings = pod.template, Findings()
        labels = tuple([each for each in pod.labels.items() if each[0] in self._keys])
        confinements: tuple[Confinement, ...] = ()
        exclusives: tuple[Exclusive, ...] = ()
        if pod.volume_claims:
            confinements, exclusives = of_volumes(
                self._lookup, template.namespace, pod.volume_claims, findings
            )
        devices = self._devices(pod, findings) if pod.claims else {}
        found = (*devices.items(), *findings.doubts, *findings.refusals)
        key = template, labels, terminating, bool(pod.node), confinements, exclusives, found
        if key not in self._replicas:
            requests = nonzero(self._resizer.requests(template))
            if not pod.node:
                requests = self._claims.through_dra(requests, findings)
            if scheduler := template.scheduling.scheduler:
                findings.doubts.append(f"the rules of scheduler {scheduler} are unknown")
            self._replicas[key] = Replica(
                shared({PODS: 1, **requests, **devices}),
                template.namespace,
                dict(labels) or _NO_LABELS,
                template.tolerations,
                template.scheduling,
                confinements + tuple(Confinement(why, ()) for why in findings.refusals),
                exclusives,
                spread_with(
                    template.workload_kind, f"{template.namespace}/{template.controller}", template.scheduling
                ),
                terminating,
                doubts=tuple(findings.doubts),
            )
        return self._replicas[key]

    def _devices(self, pod: Pod, findings: Findings) -> Amounts:
        wanted = []
        for key in [f"{pod.template.namespace}/{name}" for name in pod.claims]:
            if self._holders[key] > 1:
                findings.doubts.append(f"several pods share the claim {key}")
            elif claim := self._lookup.named(RESOURCE_CLAIMS, key, findings):
                # The claim's own name would give each pod a replica of its own.
                wanted.append(self._claims.wanted(structs.replace(claim, name="of each pod"), findings))
        return total(wanted)
