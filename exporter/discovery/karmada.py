"""Karmada's members, each reached through the hub's cluster proxy with the hub's credentials."""

from msgspec import structs

from exporter.config.entries import KarmadaEntry, is_dns_label
from exporter.discovery import wire as hubs
from exporter.discovery.cluster import Cluster, Finder
from exporter.discovery.hub import HubFinder
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.model.health import Problem

_NOT_READY = Problem("not_ready", "Karmada does not report this member as Ready")


class KarmadaFinder(HubFinder[hubs.Member]):
    noun = "member"
    if_not_served = "`context` must be Karmada's own API server, not the cluster that hosts it"

    def __init__(self, entry: KarmadaEntry, hub: Finder) -> None:
        super().__init__(entry, hub, hubs.members(entry.selector))

    def _cluster(self, record: hubs.Member, hub: ClusterConfig, origin: str) -> Cluster:
        # Any other name could lead the hub's credentials to another path.
        if not is_dns_label(record.name):
            raise InputError(f"{origin}: Karmada allows no such name")
        access = hubs.through_proxy(hub, record.name)
        if not record.ready:
            access = structs.replace(access, refusal=_NOT_READY)
        return Cluster(record.name, access, origin, self._copied(record.labels))
