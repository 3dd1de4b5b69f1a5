"""What is common to clusters that another cluster lists, one in each of some kind of object."""

import asyncio
from collections.abc import Mapping
from typing import Generic, TypeVar

from exporter.config.entries import HubEntry
from exporter.config.values import label_name
from exporter.discovery.cluster import Cluster, Finder, Found
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.kind import ListRequest, Store
from exporter.kube.sync.listing import list_all
from exporter.model.records import Unreadable

Record = TypeVar("Record")


class HubFinder(Finder, Generic[Record]):
    is_local = False
    is_live = True

    noun: str
    """What one of the objects is called in messages."""
    if_not_served = "check the hub's URL"

    def __init__(self, entry: HubEntry, hub: Finder, request: ListRequest[Record]) -> None:
        """`hub` finds the hub itself."""
        self._labels_from = entry.labels_from
        self._hub = hub
        self._request = request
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

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _cluster(self, record: Record, hub: ClusterConfig, origin: str) -> Cluster | None:
        """None if the object is not meant to be a cluster. Raises InputError if it cannot be read."""
        raise NotImplementedError

    def _copied(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {label_name(key): labels[key] for key in self._labels_from if labels.get(key)}

    async def _connect(self) -> Client:
        """The same client while the kubeconfig says the same, so that its plugin is not run again."""
        found = await self._hub.find()
        if found.problems:
            raise InputError(found.problems[0])
        hubs = found.clusters
        if len(hubs) != 1:
            raise InputError(f"`kubeconfig` and `context` must name one hub, and they name {len(hubs)}")
        if self._client is None or self._client.access != hubs[0].access:
            await self.close()
            self._client = Client(hubs[0].access, hubs[0].name)
        return self._client

    def _read(self, hub: ClusterConfig, store: Store[Record]) -> Found:
        """An object that turns bad keeps the cluster that it last gave."""
        good: dict[str, Cluster] = {}
        refused, problems = [], []
        # Pages are read side by side, yet every shard must come to the same order.
        for key, record in sorted(store.items()):
            origin = f"{self.noun} {key!r} of {_called(hub)}"
            try:
                if isinstance(record, Unreadable):
                    raise InputError(f"{origin} cannot be read")  # noqa: TRY301 - one way out
                cluster = self._cluster(record, hub, origin)
            except InputError as error:
                problem = str(error)
            else:
                if cluster is None:
                    continue
                refusal = cluster.access.refusal
                if refusal is None or refusal.reason == "not_ready":
                    good[key] = cluster
                    continue
                if key not in self._last_good:
                    refused.append(cluster)
                    continue
                problem = f"{origin}: {refusal.cause}"
            problems.append(problem)
            if key in self._last_good:
                good[key] = self._last_good[key]
        self._last_good = good
        return Found([*good.values(), *refused], problems)


def _called(hub: ClusterConfig) -> str:
    return f"the hub {hub.address}".rstrip()
