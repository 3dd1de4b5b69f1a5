"""A pod as the scheduler sees it."""

from msgspec import Struct

from exporter.model.quantity import Amounts
from exporter.model.scheduling import UNCONSTRAINED, NodeSelector, NodeTerm, Scheduling
from exporter.model.selectors import Labels, Requirement, Toleration

# Topologies that no label can name: a domain for each node, and one for them all.
EACH_NODE, ALL_NODES = "(node)", "(cluster)"


class Confinement(Struct, frozen=True):
    """Something other than its own selectors keeps the pod to these nodes."""

    reason: str
    nodes: NodeSelector


class Exclusive(Struct, frozen=True):
    """Something that only one pod in each domain can have."""

    reason: str
    name: str
    topology_key: str


class Replica(Struct, frozen=True, eq=False):
    """It stands for all the pods that differ in nothing that a filter looks at."""

    requests: Amounts
    """With its slot, and its DRA devices."""
    namespace: str = ""
    """Empty keeps it out of every other pod's rules."""
    labels: Labels = {}
    tolerations: tuple[Toleration, ...] = ()
    scheduling: Scheduling = UNCONSTRAINED
    confinements: tuple[Confinement, ...] = ()
    exclusives: tuple[Exclusive, ...] = ()
    spread_with: str = ""
    """Its controller, if the default topology spread applies to it."""
    terminating: bool = False
    possible_tolerations: tuple[Toleration, ...] = ()
    """Admission may add these, and nothing that we can read says whether it does."""
    doubts: tuple[str, ...] = ()
    """What else may keep it from a node. Each of these filters is left out, so a refusal still holds."""


def spread_with(kind: str, controller: str, scheduling: Scheduling) -> str:
    return "" if scheduling.spread or kind in ("", "Pod", "Job", "CronJob", "DaemonSet") else controller


def by_name(*names: str) -> NodeSelector:
    return (NodeTerm(fields=(Requirement("metadata.name", "In", names),)),)
