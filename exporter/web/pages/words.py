"""Figures as the pages write them."""

import re
import time
from collections.abc import Iterable, Sequence

from exporter.model.human import human, is_in_bytes, percent
from exporter.model.quantity import CPU, MEMORY, MILLICORE, NANO, PODS, SAMPLED, Amounts
from exporter.queries.explore import is_device

_MOST_NOTES = 5
_TIME_UNITS = ((86400, "d"), (3600, "h"), (60, "min"))


def amount(resource: str, value: int | None) -> str | None:
    if value is None:
        return None
    if resource == CPU:
        if 0 < value < NANO - MILLICORE // 2:
            return f"{max(1, round(value / MILLICORE))}m"
        return f"{value / NANO:,.{1 if value < 100 * NANO else 0}f}".removesuffix(".0")
    return (
        re.sub(r"\.0|(?<=[0-9]{3})\.[0-9]", "", human(resource, value))
        if is_in_bytes(resource)
        else f"{value:,}"
    )


def amounts(given: Amounts) -> str:
    """One to a line."""
    return (
        "\n".join(f"{amount(resource, value)} {resource}" for resource, value in given.items()) or "nothing"
    )


def share(value: float) -> str:
    return percent(round(value * NANO), NANO)


def money(value: float, currency: str) -> str:
    return f"{value:,.{2 if value < 100 else 0}f} {currency}"


def span(seconds: float) -> str:
    size, unit = next(((size, unit) for size, unit in _TIME_UNITS if seconds >= 2 * size), (1, "s"))
    return f"{max(0, int(seconds)) // size} {unit}"


def ago(moment: float) -> str:
    return f"{span(time.time() - moment)} ago"


def sentences(lines: Sequence[str]) -> list[str]:
    """The first few of a query's notes or errors."""
    more = [f"And {len(lines) - _MOST_NOTES:,} more."] if len(lines) > _MOST_NOTES else []
    return [*(f"{line}." for line in lines[:_MOST_NOTES]), *more]


def resource_name(resource: str) -> str:
    return {CPU: "CPU", MEMORY: "Memory", PODS: "Pod slots"}.get(resource, resource)


def is_gpu(resource: str) -> bool:
    return is_device(resource) and any(
        word in resource.lower() for word in ("gpu", "mig-", "tpu", "neuron", "gaudi")
    )


def in_order(resources: Iterable[str]) -> list[str]:
    """Those that most often run out come first: cpu, memory, GPUs, pod slots."""
    others = set(resources) - set(SAMPLED)
    return [*SAMPLED, *sorted(others, key=lambda name: (not is_gpu(name), name != PODS, name))]
