"""What the dashboards ask Prometheus, apart from how they show it."""

from collections.abc import Sequence

from grafana.promql import CLUSTER, Scope, labels

POOL = (CLUSTER, "pool")
NODE = (*POOL, "node")
NAMESPACE = (CLUSTER, "namespace")
WORKLOAD = (*NAMESPACE, "workload", "workload_kind")

PICKED = 'resource="$resource"'
PODS = 'resource="pods"'

clusters = Scope((f'{CLUSTER}=~"$cluster"',))
pools = clusters.where('pool=~"$pool"')
namespaces = clusters.where('namespace=~"$namespace"')
# An `_other` row mixes unlike pods, so it has no one right size.
sizable = namespaces.where('workload!="_other"')

CLUSTER_NAMES = f"label_values(kubecap_cluster_up, {CLUSTER})"
POOL_NAMES = f"label_values({clusters.every_replica('pool_info')}, pool)"
NAMESPACE_NAMES = f"label_values({clusters.every_replica('namespace_requests')}, namespace)"
NODE_RESOURCES = f"label_values({clusters.every_replica('cluster_allocatable')}, resource)"
REQUESTED_RESOURCES = f"label_values({clusters.every_replica('namespace_requests')}, resource)"

CLUSTER_UP = f"max by ({CLUSTER}) ({clusters.every_replica('cluster_up')})"
CLUSTERS_UP = f"sum({CLUSTER_UP})"
CLUSTERS_DOWN = f"sum(1 - {CLUSTER_UP})"


def of_chosen_pools(measure: str) -> str:
    """By cluster: its own gauge if all of its pools are chosen, or else the sum of theirs if each has one.

    So it is the exporter alone that decides when a sum misses too many nodes.
    """
    chosen = pools.where(PICKED)
    some_are_left_out = clusters.where('pool!~"$pool"').total("pool_allocatable", CLUSTER)
    unknown = f"{chosen.every_replica('pool_allocatable')} unless {chosen.every_replica(f'pool_{measure}')}"
    return (
        f"{clusters.where(PICKED).total(f'cluster_{measure}', CLUSTER)} unless {some_are_left_out}"
        f" or {chosen.total(f'pool_{measure}', CLUSTER)} and {some_are_left_out}"
        f" unless {chosen.aggregate('count', unknown, CLUSTER)}"
    )


def used(scope: Scope, usage: str, known_by: Sequence[str], *by: str) -> str:
    """Usage over the allocatable of the sampled nodes, wherever the query `usage` has a figure."""
    return scope.share("node_usage", "node_allocatable", *by, only=f"and on ({labels(*known_by)}) ({usage})")


def largest(count: int, query: str) -> str:
    return f"topk({count}, {query})"


def largest_slot(*by: str) -> str:
    picked = pools.where(PICKED)
    return picked.aggregate("max", picked.every_replica("node_schedulable"), *by)


def request_per_pod(resource: str) -> str:
    requests = sizable.where(f'resource="{resource}"').total("workload_requests", *WORKLOAD)
    return f"{requests} / {sizable.where(PODS).total('workload_requests', *WORKLOAD)}"


def highest_peak(resource: str) -> str:
    """Over every replica, past ones too: each peak was a real sample, and a restart must not hide it."""
    peaks = sizable.where(f'resource="{resource}"').every_replica("workload_peak")
    running = sizable.where(PODS).total("workload_requests", *WORKLOAD)
    return f"max by ({labels(*WORKLOAD)}) (max_over_time({peaks}[$__range])) and {running}"


def peak_over_request(resource: str) -> str:
    return f"({highest_peak(resource)}) / ({request_per_pod(resource)} > 0)"


def of_exporters(series: str, operator: str = "max") -> str:
    """Keep the series of kubecap's own targets, whatever their job is called."""
    return f"{operator} by (instance) ({series} and on (instance) kubecap_build_info)"


_SOURCE = labels(CLUSTER, "source", "instance")
_ERRORS = clusters.every_replica("source_errors_total")

VERSIONS = "max by (instance, version) (kubecap_build_info)"
SOURCES_DOWN = f"sum(1 - max by ({CLUSTER}, source) ({clusters.every_replica('source_up')}))"
FAILED_RELOADS = "sum(1 - kubecap_config_last_reload_successful)"
FAILED_DISCOVERIES = "sum(1 - kubecap_discovery_up) or 0 * count(kubecap_build_info)"
DUPLICATES = "max(kubecap_duplicate_clusters)"
SOURCE_UP = f"max by ({_SOURCE}) ({clusters.every_replica('source_up')})"
SOURCE_AGE = (
    f"time() - max by ({_SOURCE}) ({clusters.every_replica('source_last_success_timestamp_seconds')})"
)
SOURCE_ERRORS = f"sum by ({CLUSTER}, source, reason) (rate({_ERRORS}[$__rate_interval])) > 0"
REFRESH_TIME = f"max by ({CLUSTER}) ({clusters.every_replica('refresh_duration_seconds')})"
UPTIME = f"time() - {of_exporters('process_start_time_seconds')}"
MEMORY = of_exporters("process_resident_memory_bytes")
CPU = of_exporters("rate(process_cpu_seconds_total[$__rate_interval])")
SERIES = of_exporters("scrape_samples_scraped", "sum")
SCRAPE_TIME = of_exporters("scrape_duration_seconds")
