"""Where a pod's persistent volumes let it go."""

from collections.abc import Iterable

from exporter.kube.kinds.table import VOLUME_CLAIMS, VOLUMES
from exporter.placement.lookup import Findings, Lookup
from exporter.placement.replica import ALL_NODES, Confinement, Exclusive


def of_volumes(
    lookup: Lookup, namespace: str, claims: Iterable[str], findings: Findings
) -> tuple[tuple[Confinement, ...], tuple[Exclusive, ...]]:
    """A claim with no volume yet confines nothing: its volume is taken to be made where the pod goes."""
    confinements, exclusives = [], []
    for key in dict.fromkeys(f"{namespace}/{name}" for name in claims):
        # Applying a claim again does not undo its binding.
        claim = lookup.stored(VOLUME_CLAIMS, key) or lookup.named(VOLUME_CLAIMS, key, findings)
        if claim is None:
            continue
        if lookup.brought(VOLUME_CLAIMS, key) is claim and (why := lookup.unread(VOLUME_CLAIMS, namespace)):
            findings.doubts.append(why)
        if claim.for_one_pod:
            exclusives.append(Exclusive("ReadWriteOncePod volume", key, ALL_NODES))
        volume = lookup.named(VOLUMES, claim.volume, findings) if claim.volume else None
        if volume and volume.nodes is not None:
            confinements.append(Confinement("volume's node affinity", volume.nodes))
    return tuple(confinements), tuple(exclusives)
