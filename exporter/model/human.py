"""Amounts as people read them."""

from collections.abc import Sequence
from functools import lru_cache

from exporter.model.quantity import CPU, MEMORY, MILLICORE

_DECIMAL: tuple[str, ...] = ("", *"kMGTPE")
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_COUNTED_IN_BYTES = (MEMORY, "ephemeral-storage", "hugepages-", "storage")


@lru_cache(maxsize=4096)
def human(resource: str, amount: int) -> str:
    """One decimal and the largest suffix that suits: `950.0m`, `1.6k`, `31.3Gi`."""
    if not amount:
        return "0.0"
    unit, step, suffixes = _scale(resource)
    value = amount / unit
    for suffix in suffixes[:-1]:
        if value < step - 0.05:
            return f"{value:.1f}{suffix}"
        value /= step
    return f"{value:.1f}{suffixes[-1]}"


def exact(resource: str, amount: int) -> str:
    """A request as one would type it: `1250m`, `2`, `1100Mi`."""
    unit, step, suffixes = _scale(resource)
    value, power = amount // unit, 0
    while value and value % step == 0 and power < len(suffixes) - 1:
        value, power = value // step, power + 1
    return f"{value}{suffixes[power]}"


def _scale(resource: str) -> tuple[int, int, tuple[str, ...]]:
    """What the first suffix stands for, the step from each to the next, and the suffixes."""
    if resource == CPU:
        return MILLICORE, 1000, ("m", *_DECIMAL)
    return (1, 1024, _BINARY) if is_in_bytes(resource) else (1, 1000, _DECIMAL)


def is_in_bytes(resource: str) -> bool:
    return resource.startswith(_COUNTED_IN_BYTES)


def percent(part: int, whole: int) -> str:
    """A half rounds up."""
    return f"{(part * 200 + whole) // (whole * 2)}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
