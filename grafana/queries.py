"""What the dashboards ask Prometheus, apart from how they show it."""

from collections.abc import Mapping, Sequence

from exporter.capacity.pools import CONTROL_PLANE
from grafana.forecast import NEARLY_FULL, ROOM, Forecast
from grafana.promql import BASICS, CLUSTER, Scope, labels

POOL = (CLUSTER, "pool")
NODE = (*POOL, "node")
NAMESPACE = (CLUSTER, "namespace")
WORKLOAD = (*NAMESPACE, "workload", "workload_kind")

PICKED = 'resource="$resource"'
PODS = 'resource="pods"'

clusters = Scope((f'{CLUSTER}=~"$cluster"',))
pools = clusters.where('pool=~"$pool"')
namespaces = clusters.where('namespace=~"$namespace"')

CLUSTER_NAMES = f"label_values(kubecap_cluster_up, {CLUSTER})"
POOL_NAMES = f"label_values({clusters.every_replica('pool_info')}, pool)"
NAMESPACE_NAMES = f"label_values({clusters.every_replica('namespace_requests')}, namespace)"
NODE_RESOURCES = f"label_values({clusters.every_replica('cluster_allocatable')}, resource)"
REQUESTED_RESOURCES = f"label_values({clusters.every_replica('namespace_requests')}, resource)"

CLUSTER_UP = f"max by ({CLUSTER}) ({clusters.every_replica('cluster_up')})"
CLUSTERS_UP = f"sum({CLUSTER_UP})"
CLUSTERS_DOWN = f"sum(1 - {CLUSTER_UP})"
POOLS = pools.total("pool_info", *POOL)


def with_label(query: str, name: str, value: str) -> str:
    return f'label_replace({query}, "{name}", "{value}", "", "")'


def first_reason(label: str, rows: Sequence[str], reasons: Mapping[str, str]) -> str:
    """Gives each row, as a label, the first of the reasons whose query has it."""
    return f" or on ({labels(*rows)}) ".join(with_label(query, label, why) for why, query in reasons.items())


def any_above_zero(scope: Scope, rows: Sequence[str], *families: str) -> str:
    """A clause that keeps the rows in which one of the families is above 0."""
    return (
        f"and on ({labels(*rows)}) ({' or '.join(f'{scope.every_replica(each)} > 0' for each in families)})"
    )


def sum_or_unknown(counts: str, expected: str, *rows: str) -> str:
    """It is 0 only if each expected row has a count."""
    return f"sum({counts}) > 0 or sum({counts}) unless count({expected} unless on ({labels(*rows)}) {counts})"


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


def stranded(loss: str, *by: str) -> str:
    """The least that the worst loss strands, whatever autoscalers do. It is 0 only if no pod is in doubt."""
    of_loss = pools.where(f'loss="{loss}"')
    lost = of_loss.where('cause=~"room|pinned"')
    pods = lost.aggregate("max", lost.every_replica("pool_stranded_pods"), *by)
    in_doubt = of_loss.where('cause="unknown"').total("pool_stranded_pods", *POOL)
    return f"{pods} > 0 or {pods} unless count by ({labels(*by)}) ({POOLS} unless {in_doubt} == 0)"


REMOVABLE_NODES = pools.total("pool_removable_nodes", *POOL)

MOST_WEEKS = 52


def _room(matcher: str) -> str:
    return f"{ROOM}{{{labels(*pools.matchers, matcher)}}}"


def weeks_to_full(resources: str = BASICS) -> str:
    """By pool. It is 0 for one that is nearly full."""
    room = _room(resources)
    weeks = f"clamp_max(({Forecast(room).days_left()}) / 7, {MOST_WEEKS})"
    return f"min by ({labels(*POOL)}) ({weeks} or 0 * ({room} < {NEARLY_FULL}))"


TAKEN = f"1 - min by ({labels(*POOL)}) ({_room(PICKED)})"

POOLS_WITHOUT_FORECAST = f"count({POOLS} unless {weeks_to_full()}) or 0 * count({POOLS})"
_REASONS = {
    "too little history": f"count by ({labels(*POOL)}) ({_room(BASICS)})",
    "meant to be full": pools.where('meant_full="true"').total("pool_info", *POOL),
    "control plane": pools.where(f'pool="{CONTROL_PLANE}"').total("pool_info", *POOL),
    "no known limit": pools.where('autoscaled="true"').total("pool_info", *POOL)
    + f" unless {pools.total('pool_growth', *POOL)}",
    "room is unknown": f"{POOLS} unless {pools.total('pool_schedulable', *POOL)}",
    "no recording rules": POOLS,
}
WHY_NO_FORECAST = (
    f"({first_reason('no_forecast', POOL, _REASONS)}) unless on ({labels(*POOL)}) {weeks_to_full()}"
)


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
# It has no zeros, so a gauge that needs the same source tells none from unknown.
_NONE_UNCOUNTED = f"0 * {clusters.total('cluster_unreadable_objects', CLUSTER)}"
UNCOUNTED = f"{clusters.total('cluster_uncounted', CLUSTER)} or {_NONE_UNCOUNTED}"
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
