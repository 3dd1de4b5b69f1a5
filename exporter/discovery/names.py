"""One cluster for each name, and one name for each cluster."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from exporter.config.entries import KubeconfigEntry
from exporter.discovery.cluster import Cluster
from exporter.discovery.place import Place
from exporter.kube.auth.cluster_config import ClusterConfig

Candidate = tuple[Place, Cluster]


def unique(
    found: Sequence[Candidate], incumbents: Sequence[Cluster], only_name: str | None = None
) -> tuple[list[Cluster], dict[Place, list[str]]]:
    """Also gives each place's clashes. A name stays with its incumbent, or else with the oldest Secret."""
    held = {(cluster.name, cluster.origin) for cluster in incumbents}
    candidates = [
        (place, structs.replace(cluster, name=only_name) if only_name and not cluster.is_member else cluster)
        for place, cluster in _distinct(found)
    ]
    candidates.sort(key=lambda each: ((each[1].name, each[1].origin) not in held, each[1].created))
    by_name: dict[str, Cluster] = {}
    clashes: dict[Place, list[str]] = {}
    for place, cluster in candidates:
        if (other := by_name.setdefault(cluster.name, cluster)) is not cluster:
            clashes.setdefault(place, []).append(
                f"two clusters are named {cluster.name!r}: {other.origin}, and {cluster.origin}; "
                + _advice(place, cluster, other)
            )
    return list(by_name.values()), clashes


def _advice(place: Place, *clusters: Cluster) -> str:
    if not isinstance(place.entry, KubeconfigEntry):
        return "give one another name, or an entry of its own with `rename`"
    if any(each.is_member for each in clusters):
        return "choose either Karmada's context or its members' own, or give each an entry with `rename`"
    return "tell them apart with `rename` or `name_from` in the config"


def _distinct(found: Sequence[Candidate]) -> Iterator[Candidate]:
    """Of clusters that are reached alike, the first in the config or the oldest Secret, so shards agree."""
    seen: dict[str, list[tuple[ClusterConfig, tuple[str, ...]]]] = {}
    for place, cluster in sorted(found, key=lambda each: (each[0].finder.is_live, each[1].created)):
        # The server alone does not tell: Teleport serves many clusters at one URL.
        way, server = (cluster.access, cluster.namespaces), cluster.access.server
        if not server or way not in seen.setdefault(server, []):
            seen.setdefault(server, []).append(way)
            yield place, cluster
