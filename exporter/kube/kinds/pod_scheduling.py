"""A pod's constraints, from its spec."""

from weakref import WeakValueDictionary

import msgspec
from msgspec import structs

from exporter.kube.kinds.pod_schema import PodSpec
from exporter.kube.kinds.selector_schema import (
    Affinity,
    NodeAffinity,
    PodAffinityTerm,
    SpreadConstraint,
    equal_to,
    node_selector_of,
    selector_of,
)
from exporter.model.scheduling import HostPort, PodTerm, Scheduling, Spread

# GKE's is the default scheduler with another scoring.
_DEFAULT_SCHEDULERS = ("", "default-scheduler", "gke.io/optimize-utilization-scheduler")

_pack = msgspec.msgpack.Encoder().encode
_known: WeakValueDictionary[bytes, Scheduling] = WeakValueDictionary()


def shared_scheduling(spec: PodSpec, *, stays: bool) -> Scheduling:
    """Only the first pod with these constraints is read. `stays` says that it will have no other node."""
    affinity = spec.affinity
    if stays and affinity:  # each pod of a DaemonSet names its own node
        affinity = structs.replace(affinity, node_affinity=NodeAffinity())
    inputs = (
        spec.node_selector,
        affinity,
        spec.topology_spread_constraints,
        _host_ports(spec),
        spec.scheduler_name,
        spec.priority_class_name,
        spec.active_deadline_seconds is None,
        not spec.resources.requests,
    )
    key = _pack(inputs)
    known = _known.get(key)
    if known is None:
        known = _known[key] = read_scheduling(structs.replace(spec, affinity=affinity))
    return known


def read_scheduling(spec: PodSpec) -> Scheduling:
    affinity = spec.affinity or Affinity()
    nodes, company, aversion = affinity.node_affinity, affinity.pod_affinity, affinity.pod_anti_affinity
    preferred = [each.pod_affinity_term for each in (*company.preferred, *aversion.preferred)]
    required = [
        each for each in spec.topology_spread_constraints if each.when_unsatisfiable != "ScheduleAnyway"
    ]
    return Scheduling(
        equal_to(spec.node_selector),
        node_selector_of(nodes.required),
        tuple(map(_pod_term, company.required)),
        tuple(map(_pod_term, aversion.required)),
        tuple(map(_spread, required)),
        tuple(_host_ports(spec)),
        tuple((each.weight, each.preference.record) for each in nodes.preferred),
        prefers_company=bool(company.preferred),
        has_soft_rules=bool(preferred) or len(required) < len(spec.topology_spread_constraints),
        scheduler="" if spec.scheduler_name in _DEFAULT_SCHEDULERS else spec.scheduler_name,
        priority_class=spec.priority_class_name,
        has_deadline=spec.active_deadline_seconds is not None,
        crosses_namespaces=any(
            term.namespaces or term.namespace_selector
            for term in (*company.required, *aversion.required, *preferred)
        ),
        has_pod_requests=bool(spec.resources.requests),
    )


def _pod_term(term: PodAffinityTerm) -> PodTerm:
    return PodTerm(
        term.topology_key,
        selector_of(term.label_selector),
        term.namespaces,
        selector_of(term.namespace_selector),
        term.match_label_keys,
        term.mismatch_label_keys,
    )


def _spread(constraint: SpreadConstraint) -> Spread:
    if constraint.max_skew < 1:
        raise ValueError("maxSkew must be at least 1")
    return Spread(
        constraint.topology_key,
        selector_of(constraint.label_selector),
        constraint.max_skew,
        constraint.min_domains,
        honors_affinity=constraint.node_affinity_policy != "Ignore",
        honors_taints=constraint.node_taints_policy == "Honor",
        match_keys=constraint.match_label_keys,
    )


def _host_ports(spec: PodSpec) -> list[HostPort]:
    lasting = spec.containers
    if spec.init_containers:
        lasting += tuple(each for each in spec.init_containers if each.restart_policy == "Always")
    return [
        HostPort(number, port.protocol or "TCP", "" if port.host_ip == "0.0.0.0" else port.host_ip)  # noqa: S104 - nothing listens
        for container in lasting
        for port in container.ports
        if (number := port.host_port or (spec.host_network and port.container_port))
    ]
