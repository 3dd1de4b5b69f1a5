"""The key `pools`: what a cluster does not say about its pools."""

from typing import Annotated

from msgspec import Meta

from exporter.config.values import Flag, Section

_Name = Annotated[str, Meta(min_length=1)]
_Nodes = Annotated[int, Meta(ge=0, le=1_000_000)]


class PoolRule(Section, frozen=True):
    name: _Name
    """A glob."""
    clusters: tuple[_Name, ...] = ("*",)
    min_nodes: _Nodes | None = None
    max_nodes: _Nodes | None = None
    node_groups: tuple[_Name, ...] = ()
    """Globs of the cluster autoscaler's groups that make up the pool."""
    meant_full: Flag | None = None

    @property
    def is_glob(self) -> bool:
        return not set("*?[").isdisjoint(self.name)

    def __post_init__(self) -> None:
        if self.max_nodes is not None and (self.min_nodes or 0) > self.max_nodes:
            raise ValueError("min_nodes is above max_nodes")
        if self.node_groups and self.is_glob:
            raise ValueError("with node_groups, name must be that of one pool and no glob")
