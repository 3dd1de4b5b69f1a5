"""A Snapshot, worked out. The exporter, the status page and the commands all start here."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from exporter.capacity.estimates import PodUsage, read_pods
from exporter.capacity.nodes import NodeInfo, Totals, add_up, bare, promised, where_known, with_usage
from exporter.capacity.rollup import PodUsages, group
from exporter.config.settings import KARPENTER_POOL, Settings
from exporter.config.values import matches_any
from exporter.model.records import Node, Pod, Sample, Snapshot
from exporter.model.selectors import matches, parse_selector

NO_POOL = "none"


class Pool(Struct, frozen=True):
    name: str
    autoscaled: bool
    hosts: Sequence[NodeInfo]
    figures: Totals


_Promises = Mapping[str, tuple[tuple[object, ...], Totals]]
"""By node: the figures that do not depend on usage, after all that they do depend on."""


class History(Struct, frozen=True):
    """What one refresh hands to the next."""

    readings: Mapping[str, PodUsage] = {}
    promises: _Promises = {}


NO_HISTORY = History()


class Assessment(Struct, frozen=True):
    snapshot: Snapshot
    bound: PodUsages
    """Every pod with a node, be that node unknown or excluded."""
    waiting: Sequence[Pod]
    orphans: PodUsages
    hosts: Sequence[NodeInfo]
    pools: Sequence[Pool]
    figures: Totals
    history: History


def assess(snapshot: Snapshot, settings: Settings, history: History = NO_HISTORY) -> Assessment:
    readings = read_pods(snapshot, settings, history.readings)
    bound = list(readings.values())
    by_node = group(bound, lambda each: each.pod.node)
    promises = _promises(snapshot, settings, by_node, history.promises)
    hosts = _hosts(snapshot, settings, by_node, promises)
    by_pool = group(hosts, lambda host: host.pool)
    sums = {name: add_up([host.figures for host in members]) for name, members in by_pool.items()}
    unknown = by_node.keys() - {node.name for node in snapshot.nodes} if "nodes" in snapshot.known else ()
    return Assessment(
        snapshot,
        bound,
        waiting=[pod for pod in snapshot.pods if pod.waiting],
        orphans=[each for name in unknown for each in by_node[name]],
        hosts=hosts,
        pools=[_pool(name, members, sums[name], settings) for name, members in by_pool.items()],
        figures=where_known(add_up(list(sums.values())), hosts),
        history=History(readings if "pods" in snapshot.known else history.readings, promises),
    )


def _promises(
    snapshot: Snapshot, settings: Settings, by_node: Mapping[str, PodUsages], earlier: _Promises
) -> _Promises:
    """Even on a busy cluster, most nodes hold the same pods as at the last refresh."""
    excluded = parse_selector(settings.exclude_nodes)
    with_unreadable_pods = {each.node for each in snapshot.unreadable}
    knows_pods = "pods" in snapshot.known
    promises = {}
    for node in snapshot.nodes:
        if excluded and matches(excluded, node.labels):
            continue
        pods, all_readable = by_node.get(node.name, ()), node.name not in with_unreadable_pods
        inputs = (node, knows_pods, all_readable, [each.pod for each in pods])
        known = earlier.get(node.name)
        if known is None or known[0] != inputs:
            known = inputs, promised(node, pods, all_readable=all_readable) if knows_pods else bare(node)
        promises[node.name] = known
    return promises


def _hosts(
    snapshot: Snapshot, settings: Settings, by_node: Mapping[str, PodUsages], promises: _Promises
) -> list[NodeInfo]:
    reclaim = settings.reclaim if snapshot.known >= {"pod_usage", "node_usage"} else None
    hosts = []
    for node in snapshot.nodes:
        if known := promises.get(node.name):
            pods, sample = by_node.get(node.name, ()), _fresh_node_sample(snapshot, settings, node.name)
            figures = with_usage(known[1], node, sample, pods, reclaim)
            hosts.append(NodeInfo(node, _pool_name(node, settings), pods, figures))
    return hosts


def _fresh_node_sample(snapshot: Snapshot, settings: Settings, name: str) -> Sample | None:
    sample = snapshot.node_samples.get(name)
    return sample if sample and snapshot.now - sample.time <= settings.stale_after else None


def _pool_name(node: Node, settings: Settings) -> str:
    return next(filter(None, map(node.labels.get, settings.pool_labels)), NO_POOL)


def _pool(name: str, hosts: Sequence[NodeInfo], sums: Totals, settings: Settings) -> Pool:
    by_karpenter = all(KARPENTER_POOL in host.node.labels for host in hosts)
    autoscaled = by_karpenter or matches_any(name, settings.autoscaled_pools)
    return Pool(name, autoscaled, hosts, where_known(sums, hosts))
