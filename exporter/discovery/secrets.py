"""Clusters from Secrets that each hold a kubeconfig, such as Cluster API's and Rancher's."""

from exporter.config.entries import ALL_NAMESPACES, SecretsEntry
from exporter.discovery.cluster import Cluster, Finder
from exporter.discovery.hub import HubFinder
from exporter.discovery.hub_objects import Secret, list_secrets
from exporter.discovery.kubeconfigs import usual_context
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.auth.kubeconfig import Kubeconfig
from exporter.model.selectors import parse_selector
from exporter.timing import Timing

_SUFFIX = "-kubeconfig"
_CLUSTER_API_LABEL = "cluster.x-k8s.io/cluster-name"


class SecretsFinder(HubFinder[Secret]):
    noun = "Secret"

    def __init__(self, entry: SecretsEntry, hub: Finder, timing: Timing) -> None:
        namespace = "" if entry.namespace == ALL_NAMESPACES else entry.namespace
        super().__init__(entry, hub, list_secrets(namespace, entry.selector, [entry.key]), timing)
        self._key = entry.key
        required = {term.key for term in parse_selector(entry.selector) if not term.holds({})}
        self._selects_cluster_api = _CLUSTER_API_LABEL in required

    def _name(self, record: Secret) -> str:
        return record.name.removesuffix(_SUFFIX)

    def _cluster(self, record: Secret, hub: ClusterConfig, origin: str) -> Cluster | None:  # noqa: ARG002 - a Secret gets nothing of the hub's
        # Cluster API also labels CA keys, bootstrap data, and on EKS and GKE a second kubeconfig for people.
        owner = record.labels.get(_CLUSTER_API_LABEL)
        if self._selects_cluster_api and not record.name.endswith(_SUFFIX):
            return None
        if owner and record.name.endswith(f"-user{_SUFFIX}") and self._name(record) != owner:
            return None
        if not record.data[self._key]:
            raise InputError(
                f"{origin} has nothing under {self._key!r}; name its kubeconfig's key with `key`"
            )
        kubeconfig = Kubeconfig.untrusted(record.data[self._key], origin)
        if (context := usual_context(kubeconfig)) is None:
            raise InputError(f"{origin}: its kubeconfig needs a current context, or only one")
        return Cluster(
            self._name(record),
            kubeconfig.access(context),
            origin,
            self._copied(record.labels),
            default_namespace=kubeconfig.namespace(context),
        )
