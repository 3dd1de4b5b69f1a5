"""A cluster that has been found, and what finds it."""

from collections.abc import Sequence

from msgspec import Struct

from exporter.config.entries import Entry
from exporter.config.settings import Settings
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.kinds.scope import Scope

Created = tuple[int, ...]
"""Sorts Secrets, oldest first. Empty for a cluster from anywhere else."""


class Cluster(Struct, frozen=True):
    name: str
    access: ClusterConfig
    origin: str
    """Where it was found, such as `context 'a' of x.yaml`. It goes into messages, and is stable."""
    labels: dict[str, str] = {}
    namespaces: tuple[str, ...] = ()
    """Read only these."""
    default_namespace: str = "default"
    entry: Entry = Entry()
    created: Created = ()
    is_member: bool = False
    """It is reached through Karmada."""

    def scope(self, settings: Settings) -> Scope:
        return Scope(self.name, settings.for_entry(self.entry), self.namespaces, self.default_namespace)


class Found(Struct, frozen=True):
    clusters: Sequence[Cluster] = ()
    problems: Sequence[str] = ()
    """One safe line for each file or object that was passed over."""
    unreadable: Sequence[Cluster] = ()
    """Of Secrets that cannot be read. Each is listed only to keep its name from a newer Secret."""


class Finder:
    """One entry of `clusters`. Its `rename`, `labels` and `namespaces` are applied by the inventory."""

    is_local = True
    """It reads only files, so it can be polled often."""
    is_live = False
    """Its clusters come and go, as in a folder or on a hub. A bad one must not keep kubecap from starting."""
    is_finished = False
    """What it has found will not change."""
    subject = "discovery"
    """What `find` does, for messages."""

    async def find(self) -> Found:
        """Raises InputError if it cannot list the clusters."""
        raise NotImplementedError

    async def hub(self) -> Cluster | None:
        """The cluster that lists the others, if there is one. It is not contacted. Raises InputError."""
        return None

    async def close(self) -> None:
        pass


class Fixed(Finder):
    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self.clusters = clusters

    async def find(self) -> Found:
        return Found(self.clusters)
