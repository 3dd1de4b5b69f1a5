"""Selectors and affinities, as objects spell them."""

from msgspec import field

from exporter.kube.kinds.wire import Wire
from exporter.model.scheduling import NodeSelector, NodeTerm
from exporter.model.selectors import Labels, Requirement, Selector

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def equal_to(labels: Labels) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


class LabelSelector(Wire, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: Selector = ()


def selector_of(spelt: LabelSelector | None) -> Selector | None:
    return None if spelt is None else equal_to(spelt.match_labels) + spelt.match_expressions


class NodeSelectorTerm(Wire, frozen=True):
    match_expressions: Selector = ()
    match_fields: Selector = ()

    @property
    def record(self) -> NodeTerm:
        return NodeTerm(self.match_expressions, self.match_fields)


class RequiredNodes(Wire, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


def node_selector_of(spelt: RequiredNodes | None) -> NodeSelector | None:
    return None if spelt is None else tuple(term.record for term in spelt.node_selector_terms)


class PreferredNodes(Wire, frozen=True):
    weight: int = 1
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Wire, frozen=True):
    required: RequiredNodes | None = field(name=_REQUIRED, default=None)
    preferred: tuple[PreferredNodes, ...] = field(name=_PREFERRED, default=())


class TermNamespaces(Wire, frozen=True):
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class PodAffinityTerm(TermNamespaces, frozen=True, kw_only=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PreferredPods(Wire, frozen=True):
    pod_affinity_term: TermNamespaces = TermNamespaces()


class PodAffinity(Wire, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(name=_REQUIRED, default=())
    preferred: tuple[PreferredPods, ...] = field(name=_PREFERRED, default=())


class Affinity(Wire, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class SpreadConstraint(Wire, frozen=True):
    topology_key: str
    max_skew: int = 1
    when_unsatisfiable: str = "DoNotSchedule"
    label_selector: LabelSelector | None = None
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()
