"""What has room, and what would not."""

from collections.abc import Iterator, Mapping

from exporter.capacity.assessment import Assessment
from exporter.capacity.pools import Pool
from exporter.metrics.families.measures import OF_BOTH
from exporter.metrics.family import Family, values
from exporter.metrics.text import Row, labels
from exporter.metrics.view import View
from exporter.placement.outage import ByCause, Loss
from exporter.placement.shapes import room_for_shapes, room_in

_FITS = "How many more pods of a configured shape today's nodes have room for."
_STRANDED = "Pods that would find no other node after the worst loss of a node or a zone, for each cause."
_REMOVABLE = "Nodes that could all be drained together, with every pod placed elsewhere."


def _fits(view: View, groups: Mapping[str, Pool | Assessment]) -> Iterator[Row]:
    for start, group in groups.items():
        for shape, by_node in view.assessment.once(room_for_shapes):
            if (count := room_in(group, shape, by_node)) is not None:
                yield labels({"shape": shape.name}, after=start), count


def _by_cause(start: str, loss: Loss, pods: ByCause) -> Iterator[Row]:
    return ((labels({"loss": loss, "cause": cause}, after=start), count) for cause, count in pods.items())


def _stranded_in_cluster(view: View) -> Iterator[Row]:
    for loss, losses in view.simulation.losses.items() if view.simulation else ():
        yield from _by_cause(view.cluster, loss, losses.of_cluster)


def _stranded_in_pools(view: View) -> Iterator[Row]:
    for loss, losses in view.simulation.losses.items() if view.simulation else ():
        for start, pool in view.pools.items():
            yield from _by_cause(start, loss, losses.by_pool.get(pool.name, {}))


def _removable(view: View) -> Iterator[Row]:
    there = {info.node.name for info in view.assessment.nodes}
    removable = view.simulation.consolidation.removable_by_pool(there) if view.simulation else {}
    return ((start, removable[pool.name]) for start, pool in view.pools.items() if pool.name in removable)


FAMILIES: list[Family[View]] = [
    values(
        "cluster_fits", _FITS, lambda view: _fits(view, {view.cluster: view.assessment}), "shape", OF_BOTH
    ),
    values("pool_fits", _FITS, lambda view: _fits(view, view.pools), "shape", OF_BOTH),
    values("cluster_stranded_pods", _STRANDED, _stranded_in_cluster, "loss cause", OF_BOTH),
    values("pool_stranded_pods", _STRANDED, _stranded_in_pools, "loss cause", OF_BOTH),
    values("pool_removable_nodes", _REMOVABLE, _removable, "", (*OF_BOTH, "poddisruptionbudgets")),
]
