"""Clusters from Secrets that each hold a kubeconfig, such as Cluster API's and Rancher's."""

from exporter.config.entries import SecretsEntry
from exporter.discovery import wire as hubs
from exporter.discovery.cluster import Cluster, Finder
from exporter.discovery.hub import HubFinder
from exporter.discovery.kubeconfigs import usual_context
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.auth.kubeconfig import Kubeconfig
from exporter.model.selectors import parse_selector

_SUFFIX = "-kubeconfig"
_CLUSTER_API_LABEL = "cluster.x-k8s.io/cluster-name"


class SecretsFinder(HubFinder[hubs.Secret]):
    noun = "Secret"

    def __init__(self, entry: SecretsEntry, hub: Finder) -> None:
        super().__init__(entry, hub, hubs.secrets(entry.namespace or "", entry.selector, [entry.key]))
        self._key = entry.key
        # That label is also on CA keys, and on machines' bootstrap data, whose key is `value` too.
        required = {term.key for term in parse_selector(entry.selector) if not term.holds({})}
        self._needed_suffix = _SUFFIX if _CLUSTER_API_LABEL in required else ""

    def _cluster(self, record: hubs.Secret, hub: ClusterConfig, origin: str) -> Cluster | None:  # noqa: ARG002 - a Secret gets nothing of the hub's
        if not record.name.endswith(self._needed_suffix):
            return None
        if not record.data[self._key]:
            raise InputError(
                f"{origin} has nothing under {self._key!r}; name its kubeconfig's key with `key`"
            )
        kubeconfig = Kubeconfig.untrusted(record.data[self._key], origin)
        if (context := usual_context(kubeconfig)) is None:
            raise InputError(f"{origin}: its kubeconfig needs a current context, or only one")
        return Cluster(
            record.name.removesuffix(_SUFFIX),
            kubeconfig.access(context),
            origin,
            self._copied(record.labels),
            default_namespace=kubeconfig.namespace(context),
        )
