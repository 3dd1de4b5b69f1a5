"""Keeps advice to what a namespace admits. A patch beyond that is accepted, and then its pods are refused."""

from collections.abc import Iterable

from msgspec import structs

from exporter.history.rules import Advice, rounded_up
from exporter.kube.kinds.limit_ranges import LimitRange
from exporter.model.human import exact
from exporter.model.quantity import CPU, NANO


def admitted(advice: Advice, resource: str, limit: int, ranges: Iterable[LimitRange]) -> Advice:
    """`limit` is the container's, or 0."""
    if (amount := advice.recommended) is None:
        return advice
    nanos = 1 if resource == CPU else NANO
    of_containers = [(each.name, b) for each in ranges for b in each.bounds if b.of == "Container"]
    reasons = []
    for name, bounds in of_containers:
        ratio = bounds.most_ratio.get(resource)
        least = max(-(-bounds.least.get(resource, 0) // nanos), -(-limit * NANO // ratio) if ratio else 0)
        if amount < least:
            amount, reasons = rounded_up(resource, least), [f"LimitRange {name} allows no less"]
    for name, bounds in of_containers:
        if amount * nanos > bounds.most.get(resource, amount * nanos):
            reason = f"it needs {exact(resource, amount)}, more than LimitRange {name} allows"
            return structs.replace(advice, recommended=None, reasons=[reason, *advice.reasons])
    return structs.replace(advice, recommended=amount, reasons=[*advice.reasons, *reasons])
