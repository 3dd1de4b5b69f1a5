"""What the API server makes of a new pod, quotas aside: defaults, LimitRanges and classes."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from exporter.kube.kinds.limit_ranges import Bounds, LimitRange
from exporter.kube.kinds.pod_templates import PodTemplate
from exporter.kube.kinds.priority_classes import PriorityClass
from exporter.kube.kinds.runtime_classes import RuntimeClass
from exporter.kube.kinds.table import LIMIT_RANGES, PRIORITY_CLASSES, RUNTIME_CLASSES
from exporter.model.human import exact
from exporter.model.quantity import CPU, NANO, NOTHING, PODS, SAMPLED, Amounts, whole_units
from exporter.model.resources import Declared, Requirements, pod_resources
from exporter.model.selectors import Toleration
from exporter.model.snapshot import Snapshot
from exporter.placement.lookup import Findings, Lookup

_NO_PRIORITY = PriorityClass("", 0)
_BUILT_IN = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


class Admitted(Struct, frozen=True):
    template: PodTemplate
    """With all that admission adds."""
    whole: Requirements
    """Of the pod, with its overhead, in exact nanos."""
    priority: PriorityClass
    knows_defaults: bool
    """Or else a LimitRange may yet fill in what the pod lacks."""


def admit(template: PodTemplate, namespace: str, lookup: Lookup, findings: Findings) -> Admitted:
    """With no namespace, no LimitRange applies."""
    template, doubts = _with_requests_from_limits(template), Findings()
    ranges = list(lookup.all_of(LIMIT_RANGES, namespace, doubts).values()) if namespace else []
    containers = tuple(_with_defaults(each, ranges, doubts) for each in template.containers)
    findings.doubts += doubts.doubts
    findings.refusals += _invalid(containers, template.pod_level)
    if not doubts.doubts:
        findings.refusals += _out_of_bounds(ranges, containers, template.pod_level)
    runtime = RuntimeClass()
    if template.runtime_class:
        runtime = lookup.named(RUNTIME_CLASSES, template.runtime_class, findings) or runtime
    priority = _priority(template.scheduling.priority_class, lookup, findings)
    scheduling = structs.replace(
        template.scheduling,
        node_selector=template.scheduling.node_selector + runtime.node_selector,
        priority_class=template.scheduling.priority_class or priority.name,
    )
    tolerations = template.tolerations + runtime.tolerations
    return Admitted(
        structs.replace(template, containers=containers, scheduling=scheduling, tolerations=tolerations),
        _sums(containers, template.pod_level, runtime.overhead),
        priority,
        knows_defaults=not doubts.doubts,
    )


def extended_tolerations(
    requests: Amounts, snapshot: Snapshot
) -> tuple[tuple[Toleration, ...], tuple[Toleration, ...]]:
    """Those that the plugin ExtendedResourceToleration adds for sure, and those that it adds if it is on."""
    wanted = {Toleration(name, "Exists", effect="NoSchedule") for name in requests if _is_extended(name)}
    if not wanted:
        return (), ()
    tolerations = tuple(sorted(wanted, key=lambda each: each.key))
    if any(
        "-gke" in n.kubelet_version or "cloud.google.com/gke-nodepool" in n.labels for n in snapshot.nodes
    ):
        return tolerations, ()
    # It is off if a pod got past it without the toleration.
    is_off = any(
        each.key in template.resources.requests
        and not any(t.key in ("", each.key) for t in template.tolerations)
        for template in {pod.template for pod in snapshot.pods}
        for each in tolerations
    )
    return (), () if is_off else tolerations


def storage_refusals(storage: int, namespace: str, lookup: Lookup) -> Iterator[str]:
    """For a new PersistentVolumeClaim of this many nanos."""
    asked = Requirements({"storage": storage}, {"storage": storage})
    for each in lookup.all_of(LIMIT_RANGES, namespace, Findings()).values():
        for bounds in [bounds for bounds in each.bounds if bounds.of == "PersistentVolumeClaim"]:
            yield from (f"LimitRange {each.name} {what}" for what in _breaches(bounds, asked, "a claim"))


def spelt(resource: str, nanos: int) -> str:
    if not nanos:
        return "0"
    if resource == CPU:
        return exact(CPU, nanos)
    return exact("memory" if resource.endswith("storage") else resource, whole_units(nanos))


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def _with_requests_from_limits(template: PodTemplate) -> PodTemplate:
    containers = tuple(_filled(c, Requirements(requests=c.requirements.limits)) for c in template.containers)
    pod_level = template.pod_level
    if pod_level.limits:  # what its containers request comes before its own limit
        asked = _sums(containers, Requirements(), NOTHING).requests
        requests = {
            **pod_level.limits,
            **{r: n for r, n in asked.items() if r in SAMPLED},
            **pod_level.requests,
        }
        pod_level = Requirements(requests, pod_level.limits)
    return structs.replace(template, containers=containers, pod_level=pod_level)


def _filled(container: Declared, defaults: Requirements) -> Declared:
    own = container.requirements
    filled = Requirements({**defaults.requests, **own.requests}, {**defaults.limits, **own.limits})
    return structs.replace(container, requirements=filled)


def _with_defaults(container: Declared, ranges: Sequence[LimitRange], findings: Findings) -> Declared:
    forwards = backwards = container
    for first, last in zip(ranges, reversed(ranges), strict=True):
        forwards, backwards = _filled(forwards, first.defaults), _filled(backwards, last.defaults)
    if all(_filled(_filled(container, each.defaults), backwards.requirements) == forwards for each in ranges):
        return forwards
    names = " and ".join(sorted(each.name for each in ranges))
    findings.doubts.append(f"the LimitRanges {names} have different defaults, and either may win")
    return container


def _sums(containers: Sequence[Declared], pod_level: Requirements, overhead: Amounts) -> Requirements:
    """Unrounded, as quotas count, and with only the resources that are named."""

    def finer(amounts: Amounts) -> Amounts:
        return {resource: nanos * NANO for resource, nanos in amounts.items()}

    def both(each: Requirements) -> Requirements:
        return Requirements(finer(each.requests), finer(each.limits))

    def named(sums: Amounts, parts: Iterable[Amounts]) -> Amounts:
        names = {resource for part in parts for resource in part} - {PODS}
        return {r: sums.get(r, 0) // (NANO if r == CPU else 1) for r in sorted(names)}

    # `pod_resources` rounds to whole units, so it is given nanos as its units.
    scaled = [structs.replace(each, requirements=both(each.requirements)) for each in containers]
    sums = pod_resources(scaled, both(pod_level), finer(overhead))
    parts = [pod_level, *(each.requirements for each in containers)]
    return Requirements(
        named(sums.requests, [overhead, *(each.requests for each in parts)]),
        named(sums.limits, [each.limits for each in parts]),
    )


def _invalid(containers: Sequence[Declared], pod_level: Requirements) -> Iterator[str]:
    for container in containers:
        own, who = container.requirements, f"container {container.name}"
        yield from _above(own.requests, own.limits, f"the request of {who}", "its limit")
        yield from _above(own.limits, pod_level.limits, f"the limit of {who}", "the pod's")
        for resource, amount in own.requests.items():
            is_exclusive = _is_extended(resource) or resource.startswith("hugepages-")
            if is_exclusive and own.limits.get(resource, amount + 1) > amount:
                yield f"{who} needs a limit for {resource} that equals its request"
            if _is_extended(resource) and amount % NANO:
                yield f"{who} must request a whole number of {resource}"
    yield from _above(pod_level.requests, pod_level.limits, "the pod's request", "its limit")
    asked = _sums(containers, Requirements(), NOTHING).requests if pod_level.requests else NOTHING
    yield from _above(asked, pod_level.requests, "what the containers request", "the pod's request")


def _above(amounts: Amounts, bounds: Amounts, what: str, bound: str) -> Iterator[str]:
    for r, amount in amounts.items():
        if amount > bounds.get(r, amount):
            yield f"{what} ({r} {spelt(r, amount)}) is above {bound} ({spelt(r, bounds[r])})"


def _out_of_bounds(
    ranges: Sequence[LimitRange], containers: Sequence[Declared], pod_level: Requirements
) -> Iterator[str]:
    subjects = {
        "Container": [(f"container {each.name}", each.requirements) for each in containers],
        "Pod": [("the pod", _sums(containers, pod_level, NOTHING))],
    }
    for each in ranges:
        for bounds in each.bounds:
            for who, asked in subjects.get(bounds.of, ()):
                yield from (f"LimitRange {each.name} {what}" for what in _breaches(bounds, asked, who))


def _breaches(bounds: Bounds, asked: Requirements, who: str) -> Iterator[str]:
    requests, limits = asked.requests, asked.limits
    for r, least in bounds.least.items():
        if r not in requests or min(requests[r], limits.get(r, least)) < least:
            yield f"wants {who} to request at least {r} {spelt(r, least)}"
    for r, most in bounds.most.items():
        if r not in limits or max(limits[r], requests.get(r, 0)) > most:
            yield f"wants {who} limited to at most {r} {spelt(r, most)}"
    for r, ratio in bounds.most_ratio.items():
        if not (requests.get(r) and limits.get(r)) or limits[r] * NANO > requests[r] * ratio:
            yield f"wants {who} to have a {r} limit of at most {ratio / NANO:g} times its request"


def _priority(name: str, lookup: Lookup, findings: Findings) -> PriorityClass:
    if name in _BUILT_IN:
        return PriorityClass(name, _BUILT_IN[name])
    if name:
        return lookup.named(PRIORITY_CLASSES, name, findings) or _NO_PRIORITY
    # Whether these were read matters only to a quota with that scope, which looks for itself.
    defaults = [each for each in lookup.all_of(PRIORITY_CLASSES, "", Findings()).values() if each.is_default]
    return min(defaults, key=lambda each: each.value, default=_NO_PRIORITY)
