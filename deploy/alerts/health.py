"""Alerts about kubecap itself, and about what it cannot read."""

from deploy.alerts.alert import COUNT, THE_CLUSTER, Alert, label
from deploy.alerts.records import NAMESPACE, NODE, fleet, on, pods
from grafana.promql import CLUSTER, labels

_UP = f"max by ({CLUSTER}) (kubecap_cluster_up)"
_CLUSTER_IS_UP = f"{on(CLUSTER)} {_UP} == 1"
_USAGE_SOURCES = 'source=~".+_usage"'
_NAMESPACE_UP = f"max by ({labels(*NAMESPACE)}) (kubecap_namespace_up)"
_READS_A_NAMESPACE = f"{on(CLUSTER)} kubecap_namespace_up == 1"
_SEE_THE_PAGES = "kubecap's pages give the cause and its remedy."


def _source_down(*matchers: str) -> str:
    return f"max by ({CLUSTER}, source) ({fleet.where(*matchers).every_replica('source_up')}) == 0"


def _usage_is_withheld() -> str:
    """The exporter withholds a sum that misses too many pods. It allows for new and stopped pods."""
    cpu = fleet.where('resource="cpu"')
    not_new = f'{on(*NODE)} kubecap_node_info{{state!="not_ready"}} offset 10m'
    of_nodes = f"({pods.total('node_requests', *NODE)} > 0 unless {cpu.total('node_pod_usage', *NODE)})"
    of_namespaces = (
        f"{pods.total('namespace_requests', *NAMESPACE)} unless {cpu.total('namespace_usage', *NAMESPACE)}"
    )
    # Without cluster_usage, KubecapUsageMissing fires. With `namespaces` in the config there are no nodes.
    return (
        f"({of_nodes} and {not_new} and {on(CLUSTER)} kubecap_cluster_usage"
        f" or ({of_namespaces}) and {_NAMESPACE_UP} == 1)"
    )


ALERTS = [
    Alert(
        name="KubecapAbsent",
        severity="critical",
        lasting="10m",
        outlasts_restart=False,
        conditions=["absent(kubecap_build_info)"],
        summary="Prometheus scrapes no kubecap.",
        description="No kubecap has been scraped for 10 minutes, so no other kubecap alert can fire.",
        action="Look for kubecap on Prometheus's Targets page, then at its pod's state and log.",
    ),
    Alert(
        name="KubecapNoClusters",
        lasting="15m",
        conditions=["absent(kubecap_cluster_up) and on () kubecap_build_info"],
        summary="kubecap reports no cluster.",
        description="kubecap is scraped but reports no cluster, so no capacity alert can fire.",
        action="Check `clusters` in the config for an empty folder, or a selector that matches nothing.",
    ),
    Alert(
        name="KubecapShardMissing",
        lasting="15m",
        conditions=[
            "max by (job) (kubecap_total_shards)",
            '- count by (job) (count_values by (job) ("number", kubecap_shard)) > 0',
        ],
        summary="A shard of kubecap is not scraped.",
        description=f"Job {label('job')} lacks {COUNT} of its shards, whose clusters are in no figure.",
        action="Inspect the pod whose ordinal is missing from the values of kubecap_shard.",
    ),
    Alert(
        name="KubecapReloadFailed",
        lasting="10m",
        conditions=["kubecap_config_last_reload_successful == 0"],
        summary="kubecap refused a config or kubeconfig file.",
        description=f"{label('instance')} goes on with the last good version of that file.",
        action="Correct the file that kubecap's log names. Do not restart it first: it would not start.",
    ),
    Alert(
        name="KubecapDiscoveryFailing",
        lasting="30m",
        conditions=["max by (job, discovery) (kubecap_discovery_up) == 0"],
        summary="kubecap cannot read a list of clusters.",
        description=f"Discovery {label('discovery')} fails, so new clusters and new credentials are missed.",
        action=_SEE_THE_PAGES,
    ),
    Alert(
        name="KubecapClusterDown",
        lasting="10m",
        conditions=[f"{_UP} == 0 unless {_READS_A_NAMESPACE}"],
        summary="kubecap cannot read a cluster.",
        description=f"No replica is in sync with the pods and nodes of {THE_CLUSTER}.",
        action=_SEE_THE_PAGES,
    ),
    Alert(
        name="KubecapNamespaceDown",
        lasting="10m",
        conditions=[f"{_NAMESPACE_UP} == 0 and {_READS_A_NAMESPACE}"],
        summary="kubecap cannot read a namespace.",
        description=f"No replica can read the pods of namespace {label('namespace')} of {THE_CLUSTER}.",
        action="Check kubecap's RoleBinding in that namespace, and the name in kubecap's config.",
    ),
    Alert(
        name="KubecapSourceDown",
        lasting="1h",
        conditions=[_source_down('source!~"pods|nodes|.+_usage"'), f"and {_CLUSTER_IS_UP}"],
        summary="kubecap cannot read one kind of object.",
        description=f"No replica can read {label('source')} of {THE_CLUSTER}, so some figures are absent.",
        action=_SEE_THE_PAGES,
    ),
    Alert(
        name="KubecapUsageMissing",
        lasting="30m",
        conditions=[
            f"(max by ({CLUSTER}) ({_source_down(_USAGE_SOURCES)})",
            f"or max by ({CLUSTER}) (kubecap_cluster_unsampled_nodes) > 0",
            f"unless {on(CLUSTER)} kubecap_cluster_usage)",
            f"and {_CLUSTER_IS_UP}",
        ],
        summary="A cluster's usage is unknown.",
        description=f"The metrics API of {THE_CLUSTER} fails, or covers too few of its nodes.",
        action="Run `kubectl top node` against the cluster. If that fails, repair metrics-server.",
    ),
    Alert(
        name="KubecapPodsUnsampled",
        lasting="3h",
        slow=True,
        conditions=[
            f"{fleet.total('cluster_unsampled_pods', CLUSTER)} > 0 and {on(CLUSTER)} {_usage_is_withheld()}"
        ],
        summary="The usage of some pods stays unknown.",
        description=f"{COUNT} pod(s) of {THE_CLUSTER} have no sample, so some usage figures are absent.",
        action="Find the pods that `kubectl top pod -A` lacks, and read metrics-server's log.",
    ),
    Alert(
        name="KubecapObjectsUnreadable",
        lasting="1h",
        conditions=[f"{fleet.total('cluster_unreadable_objects', CLUSTER)} > 0"],
        summary="kubecap cannot decode some objects.",
        description=f"{COUNT} object(s) of {THE_CLUSTER} make no sense, and are left out of the figures.",
        action="kubecap's log names the objects. Correct or delete them.",
    ),
    Alert(
        name="KubecapResourcesDropped",
        severity="info",
        lasting="1h",
        conditions=[f"{fleet.total('cluster_dropped_resources', CLUSTER)} > 0"],
        summary="A cluster has more resource names than kubecap exports.",
        description=f"{COUNT} resource(s) of {THE_CLUSTER} have no series.",
        action="Look for pods that request resources which no node has, with `kubecap pending`.",
    ),
]
