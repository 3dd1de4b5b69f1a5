"""The scheduling fields of a pod that is yet to be made."""

from typing import Annotated

from msgspec import Meta, Struct

from exporter.kube.kinds import pod_schema, volume_claims
from exporter.kube.kinds.pod_scheduling import read_scheduling
from exporter.kube.kinds.volume_claims import VolumeClaim
from exporter.kube.kinds.wire import Wire
from exporter.model.quantity import parse_all_nanos
from exporter.model.resources import Declared, Requirements, Role
from exporter.model.scheduling import UNCONSTRAINED, Scheduling
from exporter.model.selectors import Labels, Toleration


class PodTemplate(Struct, frozen=True):
    """As it was written, before any default. Amounts are exact nanos."""

    containers: Annotated[tuple[Declared, ...], Meta(min_length=1)]
    pod_level: Requirements = Requirements()
    labels: Labels = {}
    tolerations: tuple[Toleration, ...] = ()
    scheduling: Scheduling = UNCONSTRAINED
    node_name: str = ""
    runtime_class: str = ""
    gated: bool = False
    host_network: bool = False
    volume_claims: tuple[str, ...] = ()
    ephemeral_volumes: tuple[VolumeClaim, ...] = ()
    resource_claims: tuple[str, ...] = ()
    claim_templates: tuple[str, ...] = ()
    """Names of ResourceClaimTemplates."""


class _ClaimTemplate(Wire, frozen=True):
    spec: volume_claims.Spec = volume_claims.Spec()


class _Ephemeral(Wire, frozen=True):
    volume_claim_template: _ClaimTemplate = _ClaimTemplate()


class _Volume(pod_schema.Volume, frozen=True):
    ephemeral: _Ephemeral | None = None


class _Claim(pod_schema.Claim, frozen=True):
    resource_claim_template_name: str = ""


class _Spec(pod_schema.PodSpec, frozen=True):
    containers: Annotated[tuple[pod_schema.Container, ...], Meta(min_length=1)]
    volumes: tuple[_Volume, ...] = ()
    resource_claims: tuple[_Claim, ...] = ()
    runtime_class_name: str = ""


class _Metadata(Wire, frozen=True):
    labels: dict[str, str] = {}


class Schema(Wire, frozen=True):
    spec: _Spec
    metadata: _Metadata = _Metadata()


def read(template: Schema) -> PodTemplate:
    spec = template.spec

    def parsed(resources: pod_schema.Resources) -> Requirements:
        return Requirements(parse_all_nanos(resources.requests), parse_all_nanos(resources.limits))

    def declared(container: pod_schema.Container, role: Role) -> Declared:
        return Declared(container.name, role, parsed(container.resources))

    first = [declared(c, "sidecar" if c.restart_policy == "Always" else "init") for c in spec.init_containers]
    return PodTemplate(
        (*first, *(declared(container, "app") for container in spec.containers)),
        parsed(spec.resources),
        template.metadata.labels,
        spec.tolerations,
        read_scheduling(spec),
        spec.node_name,
        spec.runtime_class_name,
        gated=bool(spec.scheduling_gates),
        host_network=spec.host_network,
        volume_claims=tuple(claim.claim_name for v in spec.volumes if (claim := v.persistent_volume_claim)),
        ephemeral_volumes=tuple(
            volume_claims.of_spec(v.ephemeral.volume_claim_template.spec) for v in spec.volumes if v.ephemeral
        ),
        resource_claims=tuple(filter(None, (each.resource_claim_name for each in spec.resource_claims))),
        claim_templates=tuple(filter(None, (c.resource_claim_template_name for c in spec.resource_claims))),
    )
