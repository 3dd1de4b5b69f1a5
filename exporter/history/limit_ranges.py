"""Keeps advice to what a namespace admits. A patch beyond that is accepted, and then its pods are refused."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from exporter.history.rows import of_pod
from exporter.history.rules import Advice, rounded_up
from exporter.history.workloads import Subject
from exporter.kube.kinds.limit_ranges import Bounds, LimitRange
from exporter.model.human import exact
from exporter.model.quantity import CPU, NANO


def admitted(
    subject: Subject, resource: str, advice: Mapping[str, Advice], ranges: Sequence[LimitRange]
) -> dict[str, Advice]:
    """`advice` is by container."""
    limits = {each.name: subject.limit(each, resource) for each in subject.containers}
    advice = {name: _for_container(each, resource, limits[name], ranges) for name, each in advice.items()}
    new = {name: each.recommended for name, each in advice.items() if each.recommended is not None}
    request = max(of_pod(subject.all_containers, resource, new))
    limit = sum(max(amount, new.get(name, 0)) for name, amount in limits.items() if amount)
    for name, bounds in _bounds(ranges, "Pod"):
        if request < _least(bounds, resource, limit) or _is_above(bounds, resource, max(request, limit)):
            reason = f"LimitRange {name} would refuse a pod that requests {exact(resource, request)}"
            return {key: _withheld(each, reason) if key in new else each for key, each in advice.items()}
    return advice


def _for_container(advice: Advice, resource: str, limit: int, ranges: Sequence[LimitRange]) -> Advice:
    """`limit` is the container's, or 0."""
    if (amount := advice.recommended) is None:
        return advice
    reasons = []
    for name, bounds in _bounds(ranges, "Container"):
        if amount < (least := _least(bounds, resource, limit)):
            amount, reasons = rounded_up(resource, least), [f"LimitRange {name} allows no less"]
    for name, bounds in _bounds(ranges, "Container"):
        if _is_above(bounds, resource, amount):
            return _withheld(
                advice, f"it needs {exact(resource, amount)}, more than LimitRange {name} allows"
            )
    return structs.replace(advice, recommended=amount, reasons=[*advice.reasons, *reasons])


def _bounds(ranges: Sequence[LimitRange], of: str) -> list[tuple[str, Bounds]]:
    return [(each.name, bounds) for each in ranges for bounds in each.bounds if bounds.of == of]


def _least(bounds: Bounds, resource: str, limit: int) -> int:
    ratio = bounds.most_ratio.get(resource)
    return max(
        -(-bounds.least.get(resource, 0) // _nanos(resource)), -(-limit * NANO // ratio) if ratio else 0
    )


def _is_above(bounds: Bounds, resource: str, amount: int) -> bool:
    return resource in bounds.most and amount * _nanos(resource) > bounds.most[resource]


def _nanos(resource: str) -> int:
    return 1 if resource == CPU else NANO


def _withheld(advice: Advice, reason: str) -> Advice:
    return structs.replace(advice, recommended=None, reasons=[reason, *advice.reasons])
