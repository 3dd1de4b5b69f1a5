"""The finder for each kind of entry."""

import os

from exporter.config.entries import (
    AnyEntry,
    ArgoCDEntry,
    HubEntry,
    InClusterEntry,
    KarmadaEntry,
    KubeconfigEntry,
    SecretsEntry,
)
from exporter.discovery.argocd import ArgoCDFinder
from exporter.discovery.cluster import Cluster, Finder, Fixed
from exporter.discovery.karmada import KarmadaFinder
from exporter.discovery.kubeconfigs import KubeconfigFinder
from exporter.discovery.secrets import SecretsFinder
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import in_cluster, own_namespace
from exporter.kube.auth.kubeconfig import Kubeconfig, default_paths
from exporter.timing import DEFAULT_TIMING, Timing


def default_entry() -> AnyEntry:
    return InClusterEntry() if _in_a_pod_without_kubeconfig() else KubeconfigEntry()


def finder_for(entry: AnyEntry, timing: Timing = DEFAULT_TIMING) -> Finder:
    match entry:
        case KubeconfigEntry():
            return KubeconfigFinder(entry)
        case InClusterEntry():
            return _own_cluster(entry.name)
        case KarmadaEntry():
            return KarmadaFinder(entry, _hub_of(entry), timing)
        case SecretsEntry():
            return SecretsFinder(entry, _hub_of(entry), timing)
        case ArgoCDEntry():
            return ArgoCDFinder(entry, _hub_of(entry), timing)


def _in_a_pod_without_kubeconfig() -> bool:
    """As for kubectl, a kubeconfig with no current context does not count."""
    if not in_cluster() or os.environ.get("KUBECONFIG"):
        return False
    try:
        return not Kubeconfig.read(list(filter(os.path.isfile, default_paths()))).current
    except InputError:
        return False  # so that the kubeconfig's own error is shown


def _own_cluster(name: str) -> Finder:
    if (access := in_cluster()) is None:
        raise InputError("`from: in-cluster` works only in a pod, and KUBERNETES_SERVICE_HOST is not set")
    return Fixed([Cluster(name, access, "the in-cluster settings", default_namespace=own_namespace())])


def _hub_of(entry: HubEntry) -> Finder:
    if not (entry.kubeconfig or entry.context) and _in_a_pod_without_kubeconfig():
        return _own_cluster("hub")
    contexts = (entry.context,) if entry.context else ()
    return KubeconfigFinder(KubeconfigEntry(path=entry.kubeconfig, contexts=contexts), for_hub=True)
