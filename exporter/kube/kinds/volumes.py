"""PersistentVolumes."""

from functools import lru_cache

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.selector_schema import RequiredNodes, node_selector_of
from exporter.kube.kinds.wire import Wire
from exporter.model.scheduling import NodeSelector, NodeTerm
from exporter.model.selectors import Requirement

_ZONE = "topology.kubernetes.io/zone"
_OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"


class Volume(Struct, frozen=True):
    nodes: NodeSelector | None
    """Those that can reach it. None is all."""


class _Affinity(Wire, frozen=True):
    required: RequiredNodes | None = None


class _Spec(Wire, frozen=True):
    node_affinity: _Affinity = _Affinity()


class Schema(wire.Labelled, frozen=True):
    spec: _Spec = _Spec()


def read(volume: Schema) -> Volume:
    labels = volume.metadata.labels
    return _shared(volume.spec.node_affinity.required, labels.get(_ZONE) or labels.get(_OLD_ZONE, ""))


@lru_cache(maxsize=1024)
def _shared(required: RequiredNodes | None, zones: str) -> Volume:
    """Older volumes name their zones only in a label, which nodes without a zone ignore."""
    if required or not zones:
        return Volume(node_selector_of(required))
    either = Requirement(_ZONE, "In", tuple(zones.split("__"))), Requirement(_ZONE, "DoesNotExist")
    return Volume(tuple(NodeTerm((each,)) for each in either))
