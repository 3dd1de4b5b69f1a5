"""Kubernetes quantities as exact integers: cpu in nanocores, all else in bytes or whole units."""

import math
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, Context, Decimal
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Final, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

Amount = TypeVar("Amount", int, "NDArray[Any]")
Amounts = Mapping[str, int]
"""Resource name to amount. Shared freely, so never changed. A missing key is unknown or none."""

CPU: Final = "cpu"
MEMORY: Final = "memory"
PODS: Final = "pods"
DRA: Final = "dra:"
"""Starts the name of a resource that stands for DRA devices."""
SAMPLED: Final = (CPU, MEMORY)
NOTHING: Final[Amounts] = {}

NANO: Final = 10**9
MILLICORE: Final = 10**6

_SUFFIX_NANOS: dict[str, int] = {
    **{suffix: 1000**power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"])},
    **{f"{prefix}i": 1024**power * NANO for power, prefix in enumerate("KMGTPE", start=1)},
}
_QUANTITY = re.compile(r"([+-]?(?=\.?\d)\d*+(?:\.\d*+)?)(?:([eE][+-]?\d{1,10})|([a-zA-Z]*))", re.ASCII)
_SHORT = 18
_LARGEST = (2**63 - 1) * NANO
_UPWARD = Context(prec=60, rounding=ROUND_CEILING, Emin=MIN_EMIN, Emax=MAX_EMAX)
_FEW = 6


def parse_nanos(text: str, *, negative_is_zero: bool = False) -> int:
    """Billionths of a unit, rounded up as Kubernetes does, and at most 2^63 - 1 units. Raises ValueError."""
    # Nearly every quantity is a short integer with a suffix.
    digits = text.rstrip("nKimMGu")
    scale = _SUFFIX_NANOS.get(text[len(digits) :])
    if scale and len(digits) <= _SHORT and digits.isdigit() and text.isascii():
        return min(int(digits) * scale, _LARGEST)
    if (match := _QUANTITY.fullmatch(text)) and (scale := _SUFFIX_NANOS.get(match[3] or "")):
        nanos = _UPWARD.multiply(Decimal(match[1] + (match[2] or "")), scale)
        if not text.startswith("-"):
            return math.ceil(nanos) if nanos < _LARGEST else _LARGEST
        if negative_is_zero:
            return 0
    raise ValueError(f"{text[:64]!r} is not a quantity such as 2, 500m or 4Gi")


def parse_all_nanos(
    quantities: Mapping[str, str | float], *, negative_is_zero: bool = False
) -> dict[str, int]:
    return {
        sys.intern(resource): parse_nanos(str(quantity), negative_is_zero=negative_is_zero)
        for resource, quantity in quantities.items()
    }


def parse_amounts(quantities: Mapping[str, str | float]) -> dict[str, int]:
    """Rounded up, with zeros kept."""
    return dict.fromkeys(quantities, 0) | round_up(parse_all_nanos(quantities))


def round_up(nanos: Mapping[str, int]) -> dict[str, int]:
    """Exact nanos to amounts, as the scheduler rounds: up to millicores or whole units. Zeros go."""
    return {
        resource: millicores(exact) * MILLICORE if resource == CPU else whole_units(exact)
        for resource, exact in nanos.items()
        if exact
    }


def millicores(nanocores: int) -> int:
    """Rounded up."""
    return _divide_up(nanocores, MILLICORE)


def whole_units(nanos: int) -> int:
    return -(-nanos // NANO)


def percent_of(amount: Amount, percent: float) -> Amount:
    """Rounded down. The percentage is applied in hundredths, so that amounts stay integers."""
    part: Amount = amount * round(percent * 100) // 10_000
    return part


def base_units(resource: str, amount: int) -> float:
    """Cores, bytes or a count, for output."""
    return amount / NANO if resource == CPU else amount


def total(parts: Sequence[Amounts]) -> Amounts:
    if len(parts) == 1:
        return parts[0]
    if parts and parts[0] is parts[-1] and parts.count(parts[0]) == len(parts):  # replicas
        return {resource: amount * len(parts) for resource, amount in parts[0].items()}
    if len(parts) > _FEW and max(map(len, parts)) == len(parts[0]):
        # Many parts tend to name the same resources, and then each is a sum that runs in C.
        try:
            return {resource: sum(map(itemgetter(resource), parts)) for resource in parts[0]}
        except KeyError:
            pass
    sums: dict[str, int] = {}
    for part in parts:
        for resource, amount in part.items():
            sums[resource] = sums.get(resource, 0) + amount
    return sums


def largest(*parts: Amounts) -> Amounts:
    most: dict[str, int] = {}
    for part in parts:
        for resource, amount in part.items():
            most[resource] = max(most.get(resource, 0), amount)
    return most


def without(amounts: Amounts, resources: Collection[str]) -> Amounts:
    return {r: amount for r, amount in amounts.items() if r not in resources} if resources else amounts


def shared(amounts: Amounts) -> Amounts:
    """An equal one that was seen lately, if any, for what is kept for long."""
    return _of_items(*amounts.items())


@lru_cache(maxsize=1024)
def _of_items(*items: tuple[str, int]) -> Amounts:
    return dict(items)


def nonzero(amounts: Amounts) -> Amounts:
    return {resource: amount for resource, amount in amounts.items() if amount}


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
