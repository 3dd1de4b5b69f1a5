"""Alerts about the room in pools: now, in the coming weeks, and after a failure."""

from deploy.alerts.alert import AMOUNT, COUNT, PERCENT, THE_CLUSTER, THE_RESOURCE, Alert, if_label, label
from deploy.alerts.records import FIXED, GROWTH, NODES, POOL, basics, fleet, on, pods
from grafana.forecast import ALERT_DAYS, NEARLY_FULL, ROOM, Forecast
from grafana.promql import BASICS, CLUSTER, DEVICES, labels

_THE_POOL = f"Pool {label('pool')} of {THE_CLUSTER}"
_DAYS = '{{ $value | printf "%.1f" }}'
_BASIC_ROOM = f"{ROOM}{{{BASICS}}}"
_PODS_WAIT_FOR_IT = (
    f"{on(CLUSTER, 'resource')} {fleet.total('cluster_unschedulable', CLUSTER, 'resource')} > 0"
)
_IS_JUDGED = f"{on(*POOL)} {GROWTH} and {on(*POOL)} sum by ({labels(*POOL)}) ({NODES}) > 1"
# Devices are bought to be full. Only in a pool that has over half of them in use can a loss run out of them.
_DEVICES_ARE_IN_USE = f"{on(*POOL)} ({ROOM}{{{DEVICES}}} < 0.5 unless {_PODS_WAIT_FOR_IT})"


def _stranded(loss: str) -> str:
    for_room = fleet.where(f'loss="{loss}"', 'cause="room"').total("pool_stranded_pods", *POOL)
    return f"{for_room} > 0 unless {_DEVICES_ARE_IN_USE}"


def _shortfall_by_sums() -> str:
    """For a fixed pool that has no stranded_pods, as before its first simulation or if that is dropped."""
    simulated = fleet.where('loss="node"').total("pool_stranded_pods", *POOL)
    shortfall = f"-({basics.room_after_node_loss(*POOL, 'resource')}) > 0"
    return f"{shortfall} and {on(*POOL)} {FIXED} unless {on(*POOL)} {simulated}"


_SPANS_ZONES = f'count by ({CLUSTER}) (count by ({CLUSTER}, zone) ({NODES}{{zone!=""}})) > 1'
_WOULD_LACK = if_label(
    "resource", f"lack {AMOUNT} of {THE_RESOURCE} for the pods", f"have no room for {COUNT} pod(s)"
)
_ADD_ROOM = "add nodes, raise the autoscaler's limit, or lower requests as `kubecap recommend` advises."

ALERTS = [
    Alert(
        name="KubecapPoolNearlyFull",
        lasting="1h",
        conditions=[f"({_BASIC_ROOM} or {ROOM} and {_PODS_WAIT_FOR_IT}) < {NEARLY_FULL}"],
        summary="A pool is nearly full, and cannot grow much.",
        description=f"{_THE_POOL} has {PERCENT} of its {THE_RESOURCE} left, counting any growth.",
        action=f"Bring back cordoned and NotReady nodes. Otherwise {_ADD_ROOM}",
    ),
    Alert(
        name="KubecapPoolFillingUp",
        lasting="1h",
        slow=True,
        conditions=[f"({Forecast(_BASIC_ROOM).days_left()}) < {ALERT_DAYS}"],
        summary="A pool will be full within three weeks.",
        description=f"{_THE_POOL} runs out of {THE_RESOURCE} in {_DAYS} days at this rate.",
        action=f"Find whose requests grew on the Teams dashboard. Then {_ADD_ROOM}",
    ),
    Alert(
        name="KubecapPoolCannotLoseNode",
        lasting="1h",
        slow=True,
        conditions=[f"({_stranded('node')} or {_shortfall_by_sums()}) and {_IS_JUDGED}"],
        summary="A pool cannot lose a node.",
        description=f"{_THE_POOL} would {_WOULD_LACK} of a lost node.",
        action="Add a node before the next upgrade. `kubecap simulate outage --worst node` names the pods.",
    ),
    Alert(
        name="KubecapPoolCannotLoseZone",
        severity="info",
        lasting="1h",
        slow=True,
        conditions=[f"({_stranded('zone')}) and {_IS_JUDGED} and {on(CLUSTER)} {_SPANS_ZONES}"],
        summary="A pool cannot lose a zone.",
        description=f"{_THE_POOL} would have no room for {COUNT} pod(s) of a lost zone.",
        action="Add room in the other zones. `kubecap simulate outage --worst zone` names the pods.",
    ),
    Alert(
        name="KubecapNodeGroupInBackoff",
        lasting="15m",
        conditions=[
            # Between two backoffs the autoscaler tries again, and waits up to 15 minutes for a node.
            f"max by ({labels(*POOL, 'group')}) (max_over_time(kubecap_node_group_backoff[20m])) == 1",
            f"and {on(CLUSTER)} {pods.total('cluster_unschedulable', CLUSTER)} > 0",
        ],
        summary="The cluster autoscaler fails to add nodes while pods wait.",
        description=f"Node group {label('group')} of {THE_CLUSTER} fails to grow while pods wait.",
        action="Read the group's backoffInfo in the ConfigMap cluster-autoscaler-status. "
        "The usual causes are a cloud quota and a zone that has run out of the instance type.",
    ),
]
