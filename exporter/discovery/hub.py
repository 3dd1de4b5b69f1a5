"""Clusters that are listed on a hub: one for each Karmada Cluster, or for each Secret."""

import asyncio
from collections.abc import Mapping
from typing import Generic, TypeVar

from msgspec import structs

from exporter.config.entries import HubEntry
from exporter.config.values import label_name
from exporter.discovery.cluster import Cluster, Finder, Found
from exporter.discovery.hub_objects import HubObject
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.kind import ListRequest, Store
from exporter.kube.sync.listing import list_all
from exporter.model.health import Problem
from exporter.model.records import Unreadable
from exporter.timing import Timing

Record = TypeVar("Record", bound=HubObject)


class HubFinder(Finder, Generic[Record]):
    is_local = False
    is_live = True
    subject = "asking the hub"

    noun: str
    """What one of the objects is called in messages."""
    if_not_served = "check the hub's URL"

    def __init__(self, entry: HubEntry, hub: Finder, request: ListRequest[Record], timing: Timing) -> None:
        """`hub` finds the hub itself."""
        self._labels_from = entry.labels_from
        self._hub = hub
        self._request, self._timing = request, timing
        self._client: Client | None = None
        self._last_good: dict[str, Cluster] = {}
        self._found = Found()
        self._found_in: tuple[ClusterConfig, Store[Record]] | None = None

    async def find(self) -> Found:
        client = await self._connect()
        try:
            store, _ = await list_all(client, self._request)
        except ClusterError as error:
            advice = self.if_not_served if error.reason == "not_found" else error.problem.remedy
            raise InputError(f"{_called(client.access)}: {error.problem.cause}; {advice}") from None
        if (client.access, store) != self._found_in:
            self._found = await asyncio.to_thread(self._read, client.access, store)
            self._found_in = client.access, store
        return self._found

    async def hub(self) -> Cluster:
        found = await self._hub.find()
        if found.problems:
            raise InputError(found.problems[0])
        if (count := len(found.clusters)) != 1:
            raise InputError(f"`kubeconfig` and `context` must name one hub, and they name {count}")
        return found.clusters[0]

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _name(self, record: Record) -> str:
        return record.name

    def _cluster(self, record: Record, hub: ClusterConfig, origin: str) -> Cluster | None:
        """None if the object is not meant to be a cluster. Raises InputError if it cannot be read."""
        raise NotImplementedError

    def _copied(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {label_name(key): labels[key] for key in self._labels_from if labels.get(key)}

    async def _connect(self) -> Client:
        """The client is kept until the hub's kubeconfig changes, and with it the connection."""
        hub = await self.hub()
        if self._client is None or self._client.access != hub.access:
            await self.close()
            self._client = Client(hub.access, hub.name, self._timing)
            self.subject = f"asking {_called(hub.access)}"
        return self._client

    def _read(self, hub: ClusterConfig, store: Store[Record]) -> Found:
        """An object that turns bad keeps the cluster that it last gave."""
        good: dict[str, Cluster] = {}
        refused: list[Cluster] = []
        unreadable: list[Cluster] = []
        problems = []
        # Pages are read side by side, yet every shard must come to the same order.
        for key, record in sorted(store.items()):
            origin = f"{self.noun} {key!r} of {_called(hub)}"
            cluster, problem = self._try(record, hub, origin)
            refusal = cluster.access.refusal if cluster else None
            if cluster and (refusal is None or refusal.reason == "not_ready"):
                good[key] = cluster
            elif key in self._last_good and (refusal or problem):
                good[key] = self._last_good[key]
                if refusal and not problem:
                    problem = f"{origin}: {refusal.cause}"
            elif cluster:
                (unreadable if problem else refused).append(cluster)
            if problem:
                problems.append(problem)
        self._last_good = good
        return Found([*good.values(), *refused], problems, unreadable)

    def _try(
        self, record: Record | Unreadable, hub: ClusterConfig, origin: str
    ) -> tuple[Cluster | None, str]:
        """The object's cluster, and why the object cannot be read."""
        if isinstance(record, Unreadable):
            return None, f"{origin} cannot be read"
        try:
            cluster, problem = self._cluster(record, hub, origin), ""
        except InputError as error:
            problem = str(error)
            cluster = Cluster(
                self._name(record), ClusterConfig(refusal=Problem("credentials", problem)), origin
            )
        return cluster and structs.replace(cluster, created=record.created), problem


def _called(hub: ClusterConfig) -> str:
    return f"the hub {hub.address}".rstrip()
