"""What a pod asks of the scheduler, apart from resources and tolerations."""

from msgspec import Struct

from exporter.model.selectors import Selector


class NodeTerm(Struct, frozen=True, gc=False):
    labels: Selector = ()
    fields: Selector = ()


NodeSelector = tuple[NodeTerm, ...]
"""A node must match one of the terms. An empty term matches none."""


class PodTerm(Struct, frozen=True, gc=False):
    """Of a required pod affinity or anti-affinity."""

    topology_key: str
    selector: Selector | None
    """None matches no pod."""
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None
    match_keys: tuple[str, ...] = ()
    mismatch_keys: tuple[str, ...] = ()


class Spread(Struct, frozen=True, gc=False):
    """A topology spread constraint with `DoNotSchedule`."""

    topology_key: str
    selector: Selector | None
    max_skew: int = 1
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False
    match_keys: tuple[str, ...] = ()


class HostPort(Struct, frozen=True, gc=False):
    port: int
    protocol: str = "TCP"
    address: str = ""
    """Empty is every address."""


class Scheduling(Struct, frozen=True, cache_hash=True, weakref=True):
    node_selector: Selector = ()
    node_affinity: NodeSelector | None = None
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    preferred_nodes: tuple[tuple[int, NodeTerm], ...] = ()
    """With their weights."""
    prefers_company: bool = False
    """It has a preferred pod affinity."""
    has_soft_rules: bool = False
    """It has a preferred pod affinity or anti-affinity, or a spread with `ScheduleAnyway`."""
    scheduler: str = ""
    """Empty for the default one."""
    # The scopes of quotas look at these three.
    priority_class: str = ""
    has_deadline: bool = False
    crosses_namespaces: bool = False
    has_pod_requests: bool = False
    """It sets requests for the pod as a whole."""


UNCONSTRAINED = Scheduling()
