"""ResourceClaimTemplates, from which each pod gets a ResourceClaim of its own."""

from exporter.kube.kinds import resource_claims, wire
from exporter.kube.kinds.resource_claims import Claim, simple_requests
from exporter.kube.kinds.wire import Wire


class _Spec(Wire, frozen=True):
    spec: resource_claims.Spec = resource_claims.Spec()


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()


def read(item: Schema) -> Claim:
    return Claim(item.metadata.namespace, item.metadata.name, simple_requests(item.spec.spec), None)
