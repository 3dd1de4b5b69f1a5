"""A cluster that has been found, and what finds it."""

from collections.abc import Sequence

from msgspec import Struct

from exporter.config.entries import Entry
from exporter.config.settings import Settings
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.kinds.scope import Scope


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

    def scope(self, settings: Settings) -> Scope:
        return Scope(self.name, settings.for_entry(self.entry), self.namespaces, self.default_namespace)


class Found(Struct, frozen=True):
    clusters: Sequence[Cluster] = ()
    problems: Sequence[str] = ()
    """One safe line for each entry that was passed over."""


class Finder:
    """One entry of `clusters`. Its `rename`, `labels` and `namespaces` are applied by the inventory."""

    is_local = True
    """It reads only files, so it can be asked often."""
    is_live = False
    """Others add and remove its clusters, so one that is wrong must not keep kubecap from starting."""

    async def find(self) -> Found:
        """Raises InputError if it cannot tell, and the last known clusters then stay."""
        raise NotImplementedError

    async def close(self) -> None:
        pass


class Fixed(Finder):
    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self._found = Found(clusters)

    async def find(self) -> Found:
        return self._found
