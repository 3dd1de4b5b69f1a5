"""The recording rules, and the parts of queries that several alerts share."""

from exporter.capacity.pools import CONTROL_PLANE
from grafana.forecast import ROOM
from grafana.promql import BASICS, BEST_REPLICA, CLUSTER, REPLICA, Scope, labels

BEST = "replica:kubecap_best:score"
NODES = "pool:kubecap_nodes:count"
FIXED_ROOM = "fixed_pool:kubecap_schedulable:ratio"
GROWTH = "pool:kubecap_growth:sum"
IDLE = "namespace:kubecap_idle:sum"

POOL = (CLUSTER, "pool")
NODE = (*POOL, "node")
NAMESPACE = (CLUSTER, "namespace")
WORKLOAD = (*NAMESPACE, "workload", "workload_kind")

fleet = Scope(replica=BEST)
basics = fleet.where(BASICS)
pods = fleet.where('resource="pods"')


def on(*names: str) -> str:
    return f"on ({labels(*names)})"


FIXED = fleet.where('autoscaled="false"').total("pool_info", *POOL)
HAS_UNTAINTED_NODES = f'{NODES}{{tainted="false"}}'

_BY_RESOURCE = (*POOL, "resource")
_SCHEDULABLE_SHARE = basics.share("pool_schedulable", "pool_allocatable", *_BY_RESOURCE)
_ALLOCATABLE = fleet.total("pool_allocatable", *_BY_RESOURCE)


def _growth() -> str:
    """Only of the pools whose room is judged. A pool that is not known to autoscale counts as fixed."""
    known, fixed = fleet.total("pool_growth", *_BY_RESOURCE), f"0 * {_ALLOCATABLE} and {on(*POOL)} {FIXED}"
    meant_full = fleet.where('meant_full="true"').total("pool_info", *POOL)
    # kOps calls its groups control-plane-ZONE.
    control_plane = fleet.where(f'pool=~"{CONTROL_PLANE}(-.+)?"').total("pool_info", *POOL)
    return f"({known} or {fixed}) unless {on(*POOL)} ({meant_full} or {control_plane})"


def _room() -> str:
    """A pool with tainted and untainted nodes is judged by the untainted ones, where most pods must go."""

    def share(schedulable: str, allocatable: str) -> str:
        growth = f"{on(*_BY_RESOURCE)} {GROWTH}"
        return f"({schedulable} + {growth}) / ({allocatable} + {growth} > 0)"

    # A cordoned or NotReady node has a taint too, but it is lost room and not room that is set aside.
    tainted = Scope(('tainted="true"', 'state="ready"')).every_replica("node_info")
    set_aside = basics.aggregate(
        "sum",
        f"{basics.every_replica('node_allocatable')} and {on(REPLICA, 'node')} {tainted}",
        *_BY_RESOURCE,
    )
    untainted = share(
        basics.total("pool_schedulable_untainted", *_BY_RESOURCE), f"{_ALLOCATABLE} - {set_aside}"
    )
    whole = share(fleet.total("pool_schedulable", *_BY_RESOURCE), _ALLOCATABLE)
    return f"{untainted} and {on(*POOL)} {HAS_UNTAINTED_NODES} or {whole}"


RECORDS = {
    BEST: BEST_REPLICA,
    NODES: fleet.total("node_info", *POOL, "zone", "tainted"),
    FIXED_ROOM: f"{_SCHEDULABLE_SHARE} and {on(*POOL)} {FIXED}",
    GROWTH: _growth(),
    ROOM: _room(),
    IDLE: fleet.total("namespace_idle", *NAMESPACE, "resource"),
}
