"""How full a node, a pool or a cluster is."""

from collections.abc import Mapping

from msgspec import Struct

from exporter.capacity.nodes import Totals

Shares = Mapping[str, Mapping[str, float]]
"""By measure, then by resource: the part of allocatable."""


class Fullest(Struct, frozen=True, gc=False):
    share: float
    resource: str
    measure: str


def shares_of(totals: Totals) -> Shares:
    """Usage is a share of the sampled nodes only."""
    wholes = {
        "requests": totals.allocatable,
        "limits": totals.allocatable,
        "usage": totals.sampled_allocatable,
    }
    return {
        measure: {r: amount / whole[r] for r, amount in getattr(totals, measure).items() if whole.get(r)}
        for measure, whole in wholes.items()
    }


def fullest(shares: Shares) -> Fullest | None:
    """The greatest share that is requested or used, of any resource."""
    found = [(share, r, measure) for measure in ("requests", "usage") for r, share in shares[measure].items()]
    return Fullest(*max(found)) if found else None
