"""One pod of a manifest, admitted and joined to its volumes and devices."""

from collections import Counter

from msgspec import Struct, structs

from exporter.kube.kinds.controllers import Workload
from exporter.kube.kinds.pod_templates import PodTemplate
from exporter.kube.kinds.priority_classes import PriorityClass
from exporter.kube.kinds.table import CLAIM_TEMPLATES, RESOURCE_CLAIMS, VOLUME_CLAIMS
from exporter.model.quantity import NANO, PODS, SAMPLED, Amounts, round_up, total
from exporter.model.scheduling import Scheduling
from exporter.model.selectors import Toleration
from exporter.placement import quotas
from exporter.placement.admission import admit, extended_tolerations, storage_refusals
from exporter.placement.devices import DeviceClaims
from exporter.placement.lookup import Findings
from exporter.placement.quotas import Demand
from exporter.placement.replica import Confinement, Replica, by_name, spread_with
from exporter.placement.volumes import of_volumes

_ANY_NO_SCHEDULE = Toleration(operator="Exists", effect="NoSchedule")


class NewPod(Struct, frozen=True):
    replica: Replica
    requests: Amounts
    """As people would name them."""
    demand: Demand
    priority: PriorityClass


def new_pod(  # noqa: PLR0913 - one caller
    workload: Workload,
    ordinal: int | None,
    base: Replica,
    claims: DeviceClaims,
    findings: Findings,
    *,
    has_claims_to_itself: bool,
) -> NewPod:
    """`ordinal` is that of a StatefulSet's pod which finds some of its claims. `base` gives more rules."""
    lookup, namespace = claims.lookup, workload.namespace
    admitted = admit(workload.template, namespace, lookup, findings)
    template, requests = admitted.template, round_up(admitted.whole.requests)
    added, possible = extended_tolerations(requests, lookup.snapshot)

    own = {f"{name}-{workload.name}-{ordinal}": each for name, each in workload.claim_templates.items()}
    known = lookup.all_of(VOLUME_CLAIMS, namespace, Findings()) if ordinal is not None else {}
    found = [name for name in own if f"{namespace}/{name}" in known]
    new_claims = [*template.ephemeral_volumes, *(each for name, each in own.items() if name not in found)]
    findings.refusals += [why for c in new_claims for why in storage_refusals(c.storage, namespace, lookup)]
    confinements, exclusives = of_volumes(lookup, namespace, [*template.volume_claims, *found], findings)
    devices = _Devices(claims, namespace, findings)
    devices.claim(template, has_claims_to_itself=has_claims_to_itself)

    replica = Replica(
        total([{PODS: 1}, claims.through_dra(requests, findings), *devices.requests]),
        namespace,
        template.labels,
        template.tolerations + added,
        template.scheduling,
        base.confinements + confinements + devices.confinements,
        base.exclusives + exclusives,
        spread_with(workload.kind, f"{namespace}/{workload.title}", template.scheduling),
        possible_tolerations=possible,
    )
    if template.gated:
        findings.doubts.append("it has a scheduling gate")
    demand = quotas.of_new_pod(admitted, total([quotas.of_volume_claims(new_claims), devices.usage]))
    shown = total([requests, devices.by_class])
    return NewPod(_past_the_scheduler(replica, template, findings), shown, demand, admitted.priority)


class _Devices:
    def __init__(self, claims: DeviceClaims, namespace: str, findings: Findings) -> None:
        self._claims, self._namespace, self._findings = claims, namespace, findings
        self.requests: list[Amounts] = []
        self.confinements: tuple[Confinement, ...] = ()
        self.usage: Counter[str] = Counter()
        """Of quotas."""
        self.by_class: Counter[str] = Counter()

    def claim(self, template: PodTemplate, *, has_claims_to_itself: bool) -> None:
        claims, lookup, findings = self._claims, self._claims.lookup, self._findings
        for name in template.claim_templates:
            if claim := lookup.named(CLAIM_TEMPLATES, f"{self._namespace}/{name}", findings):
                self.requests.append(claims.wanted(claim, findings))
                self.usage["count/resourceclaims.resource.k8s.io"] += NANO
                for each in claim.requests or ():
                    self.usage[f"{each.device_class}.deviceclass.resource.k8s.io/devices"] += (
                        each.count * NANO
                    )
                    self.by_class[f"deviceclass/{each.device_class}"] += each.count
        for key in [f"{self._namespace}/{name}" for name in template.resource_claims]:
            claim = lookup.stored(RESOURCE_CLAIMS, key) or lookup.named(RESOURCE_CLAIMS, key, findings)
            if claim and claim.allocated is not None:
                self.confinements += claims.where(claim, findings)
            elif claim and has_claims_to_itself:
                self.requests.append(claims.wanted(claim, findings))
            elif claim:
                findings.doubts.append(f"several pods share the claim {key}, so the first picks their node")


def _past_the_scheduler(replica: Replica, template: PodTemplate, findings: Findings) -> Replica:
    """A pod that the default scheduler does not place is held only to what the kubelet checks."""
    own = replica.scheduling
    if not (template.node_name or own.scheduler):
        return replica
    replica = structs.replace(
        replica,
        scheduling=Scheduling(own.node_selector, own.node_affinity, host_ports=own.host_ports),
        tolerations=(*replica.tolerations, _ANY_NO_SCHEDULE),
    )
    if template.node_name:
        named = Confinement(f"nodeName {template.node_name}", by_name(template.node_name))
        return structs.replace(replica, confinements=(*replica.confinements, named))
    findings.doubts.append(f"the rules of scheduler {own.scheduler} are unknown")
    # Some schedulers hand out resources that no node lists.
    return structs.replace(
        replica, requests={r: n for r, n in replica.requests.items() if r in (PODS, *SAMPLED)}
    )
