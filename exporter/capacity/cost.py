"""What a node costs an hour, and how that is split over its resources. `MONEY` is the unit."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.devices import GPU, physical_gpus
from exporter.capacity.nodes import NodeInfo
from exporter.config.prices import MONEY, Prices, parse_price
from exporter.kube.kinds import table
from exporter.model.human import some_of
from exporter.model.quantity import CPU, DRA, MEMORY, NANO, SAMPLED, Amounts

HOURS_A_MONTH = 730
PRICED_KINDS = (table.NODES, table.RESOURCE_SLICES)
"""What a node's price rests on."""

Costs = Mapping[str, int]
"""Money an hour, by resource. Empty is unknown."""

_SHARED_GPU = f"{GPU}.shared"
_GPUS = (GPU, _SHARED_GPU, "amd.com/gpu", "dra:gpu.nvidia.com/gpu", "dra:gpu.amd.com")
# OpenCost's, in USD.
_DEFAULT_RATES = {
    CPU: parse_price("0.031611"),
    MEMORY: parse_price("0.004237"),
    **dict.fromkeys(_GPUS, parse_price("0.95")),
}
_RATED_AMOUNT = {CPU: NANO, MEMORY: 2**30}
_BILLIONTH = MONEY // NANO


class Tariff(Struct, frozen=True):
    """A node's price, split."""

    shares: Costs
    """They add up to the price. cpu and memory are always there."""
    capacity: Amounts

    @property
    def price(self) -> int:
        return sum(self.shares.values())

    def unit_price(self, resource: str, demand: int = 0) -> int:
        """Of a nanocore, a byte or a device. It falls if pods want more than there is."""
        capacity = self.capacity.get(resource, 0)
        return self.shares[resource] // max(capacity, demand) if capacity else 0


def in_currency(money: int) -> float:
    """To nine decimals."""
    return (money + _BILLIONTH // 2) // _BILLIONTH / NANO


def monthly(money: int) -> float:
    return in_currency(money * HOURS_A_MONTH)


def tariffs(assessment: Assessment) -> dict[str, Tariff]:
    """By node, for those that have a price."""
    if (prices := assessment.settings.prices) is None:
        return {}
    rates, snapshot = rates_of(prices), assessment.snapshot
    slices = table.RESOURCE_SLICES.source
    # Without the slices, rates would price a node as if it had no DRA devices.
    hidden: set[str] = set()
    if slices not in snapshot.known and any(resource.startswith(DRA) for resource in prices.rates):
        hidden = {info.node.name for info in assessment.nodes}
    elif slices not in snapshot.known or slices in snapshot.assumed:
        hidden = {pod.node for pod in snapshot.pods if pod.claims}
    return {
        info.node.name: found
        for info in assessment.nodes
        if (found := _tariff(info, prices, rates, hides_devices=info.node.name in hidden))
    }


def rates_of(prices: Prices) -> Costs:
    """With defaults in the gaps. In another currency, those keep their proportion to cpu."""
    given = {resource: parse_price(rate) for resource, rate in prices.rates.items()}
    if GPU in given:
        given.setdefault(_SHARED_GPU, given[GPU])
    if prices.currency == "USD" or not given:
        return _DEFAULT_RATES | given
    return {r: rate * given[CPU] // _DEFAULT_RATES[CPU] for r, rate in _DEFAULT_RATES.items()} | given


def worth(resource: str, amount: int, rate: int) -> int:
    return amount * rate // _RATED_AMOUNT.get(resource, 1)


def _tariff(info: NodeInfo, prices: Prices, rates: Costs, *, hides_devices: bool) -> Tariff | None:
    node, capacity = info.node, info.totals.capacity
    if node.hourly_price is None:
        price = prices.listed(node.instance_type, node.capacity_type)
        is_counted = not hides_devices and rates.keys().isdisjoint(info.totals.uncounted)
        if price is None and not (prices.rates and is_counted):
            return None
    else:
        try:
            price = parse_price(node.hourly_price)
        except ValueError:
            return None  # whoever wrote it knew that the listed price is wrong
    rated = tuple([(r, amount, rates[r]) for r, amount in capacity.items() if r in rates])
    return _split(price, rated, physical_gpus(node))


@lru_cache(maxsize=4096)
def _split(price: int | None, rated: tuple[tuple[str, int, int], ...], gpus: int) -> Tariff | None:
    """Without a `price`, the rates make it."""
    weights, capacity = {CPU: 0, MEMORY: 0}, {resource: amount for resource, amount, _ in rated}
    slices = capacity.get(GPU, 0) + capacity.get(_SHARED_GPU, 0)
    for resource, amount, rate in rated:
        if weight := worth(resource, amount, rate):
            weights[resource] = weight * gpus // slices if resource in (GPU, _SHARED_GPU) else weight
    whole = sum(weights.values())
    if price is None:
        return Tariff(weights, capacity) if any(capacity.values()) else None
    shares = {resource: price * weight // (whole or 1) for resource, weight in weights.items()}
    shares[CPU] += price - sum(shares.values())
    return Tariff(shares, capacity)


def price_findings(assessments: Mapping[str, Assessment]) -> list[str]:
    """For `check`, by cluster: nodes with no price, and listed instance types that no node has."""
    findings: list[str] = []
    listed: set[str] = set()
    excused: set[str] = set()
    for cluster, assessment in assessments.items():
        if (prices := assessment.settings.prices) is None:
            continue
        findings += [f"{cluster}: {finding}" for finding in unpriced(assessment)]
        listed.update(prices.instance_types)
        if "nodes" in assessment.snapshot.known:
            excused.update(
                prices.instance_types.keys() & {n.instance_type for n in assessment.snapshot.nodes}
            )
        else:
            excused.update(prices.instance_types)
    if unused := sorted(listed - excused):
        findings.append(f"no node has these listed instance types: {', '.join(unused)}")
    return findings


def unpriced(assessment: Assessment) -> list[str]:
    """A sentence for each cause, which names the nodes."""
    prices = assessment.settings.prices
    priced, by_cause = assessment.once(tariffs), dict[str, list[str]]()
    for node in [info.node for info in assessment.nodes if info.node.name not in priced]:
        if node.hourly_price is not None:
            cause = "the annotation kubecap/hourly-price is not a number such as 0.384"
        elif prices and prices.rates and any(node.capacity.get(resource) for resource in SAMPLED):
            cause = "rates need a count of DRA devices, from ResourceSlices that are whole and do not overlap"
        elif node.instance_type:
            cause = f"{node.instance_type} ({node.capacity_type or 'on-demand'}) is not in instance_types"
        else:
            cause = "there is no instance type, so set rates or the annotation kubecap/hourly-price"
        by_cause.setdefault(cause, []).append(node.name)
    return [f"no price for {some_of(sorted(names))}: {cause}" for cause, names in sorted(by_cause.items())]
