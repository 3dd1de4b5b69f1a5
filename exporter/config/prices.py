"""The key `prices`. All are for one hour."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from exporter.config.values import Section

MONEY = 10**24
"""Money is an integer, of which this many are one unit of the currency: even a byte has a whole price."""

Written = str | float
CapacityType = Literal["on-demand", "spot", "preemptible", "reserved", "capacity_block"]

_NUMBER = re.compile(r"([0-9]{1,12}(\.[0-9]{0,24})?|\.[0-9]{1,24})([eE]-[0-9]{1,2})?")
_PRICED_RESOURCE = re.compile(r"cpu|memory|dra:.+|.+/.+")


@lru_cache(maxsize=4096)
def parse_price(written: Written) -> int:
    """Raises ValueError."""
    text = str(written).strip()
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{text[:32]!r} is not a price: write a number of 0 or more, such as 0.384")
    return int(Decimal(text) * MONEY)


class Prices(Section, frozen=True):
    currency: str = "USD"
    instance_types: dict[str, Written | dict[CapacityType, Written]] = {}
    rates: dict[str, Written] = {}
    """For a core, a GiB or a device."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Z]{3}", self.currency):
            raise ValueError("currency must be a code of three capitals, such as USD or EUR")
        for name, listed in self.instance_types.items():
            for price in listed.values() if isinstance(listed, dict) else [listed]:
                _check(price, f"instance_types: {name}")
        for resource, rate in self.rates.items():
            if not _PRICED_RESOURCE.fullmatch(resource):
                raise ValueError(
                    f"rates: {resource!r} is not cpu, memory, or a device such as nvidia.com/gpu"
                )
            _check(rate, f"rates: {resource}")
        if self.rates and self.currency != "USD" and "cpu" not in self.rates:
            raise ValueError("rates must have cpu, since the default rates are in USD")

    def listed(self, instance_type: str, capacity_type: str) -> int | None:
        """A node that does not say how it was bought is on-demand."""
        found = self.instance_types.get(instance_type)
        if isinstance(found, dict):
            found = found.get(capacity_type or "on-demand")  # type: ignore[call-overload]
        return None if found is None else parse_price(found)


def _check(price: Written, place: str) -> None:
    try:
        parse_price(price)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
