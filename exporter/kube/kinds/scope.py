"""What may be read of one cluster."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct, structs

from exporter.config.settings import Settings
from exporter.config.values import matches_any
from exporter.kube.kinds.kind import Kind, ListRequest
from exporter.kube.kinds.table import KINDS, NAMESPACES

Requests = Sequence[ListRequest[Any]]


class Scope(Struct, frozen=True):
    cluster: str
    settings: Settings
    """With what the cluster's entry sets for it, and only the `pools` that are meant for it."""
    namespaces: tuple[str, ...] = ()
    """Read only these."""
    default_namespace: str = "default"
    """The context's. Empty for a saved file."""
    follows_peaks: bool = False
    """It is the exporter that reads it, and not a command."""

    def __post_init__(self) -> None:
        rules = tuple(rule for rule in self.settings.pools if matches_any(self.cluster, rule.clusters))
        if rules != self.settings.pools:
            structs.force_setattr(self, "settings", structs.replace(self.settings, pools=rules))

    def followed(self) -> Requests:
        """What the exporter keeps current."""
        return self.requests(kind for kind in KINDS if kind.follow != "never")

    def requests(self, kinds: Iterable[Kind[Any]], namespaces: Iterable[str] = ()) -> Requests:
        """For those of the kinds that may be read here. `namespaces` narrows the ones that have any."""
        chosen = sorted(set(namespaces) or self.namespaces)
        if self.namespaces:
            chosen = [name for name in chosen if name in self.namespaces]
        return [request for kind in dict.fromkeys(kinds) for request in self._requests(kind, chosen)]

    def _requests(self, kind: Kind[Any], namespaces: list[str]) -> Requests:
        labels_are_exported = kind is NAMESPACES and bool(self.settings.export_labels.namespaces)
        optional = not (kind.required or labels_are_exported)
        if optional and matches_any(kind.source, self.settings.skip_sources):
            return []
        if kind.namespaced and not kind.single:
            everywhere = [] if self.namespaces else [""]
            return [ListRequest(kind, name, optional=optional) for name in namespaces or everywhere]
        # With only some of the pods, no figure of a node would be whole.
        if self.namespaces and not labels_are_exported:
            return []
        namespace, _, name = (self.settings.autoscaler_status if kind.single else "").rpartition("/")
        return [ListRequest(kind, namespace, name=name, optional=optional)]
