"""Alerts about the room in pools: now, in the coming weeks, and after a failure."""

from deploy.alerts.alert import AMOUNT, COUNT, PERCENT, THE_CLUSTER, THE_RESOURCE, Alert, if_label, label
from deploy.alerts.records import BASICS, DEVICES, FIXED, GROWTH, NODES, POOL, ROOM, basics, fleet, on, pods
from grafana.promql import CLUSTER, labels

NEARLY_FULL = 0.1
_THE_POOL = f"Pool {label('pool')} of {THE_CLUSTER}"
_DAYS = '{{ $value | printf "%.1f" }}'
_BASIC_ROOM = f"{ROOM}{{{BASICS}}}"
_PODS_WAIT_FOR_IT = (
    f"{on(CLUSTER, 'resource')} {fleet.total('cluster_unschedulable', CLUSTER, 'resource')} > 0"
)
_IS_JUDGED = f"{on(*POOL)} {GROWTH} and {on(*POOL)} sum by ({labels(*POOL)}) ({NODES}) > 1"
# Devices are bought to be full. Only in a pool that has over half of them in use can a loss run out of them.
_DEVICES_ARE_IN_USE = f"{on(*POOL)} ({ROOM}{{{DEVICES}}} < 0.5 unless {_PODS_WAIT_FOR_IT})"


def _room(days_ago: int) -> str:
    return f"{_BASIC_ROOM} offset {days_ago}d" if days_ago else _BASIC_ROOM


def _lost(since: int, until: int = 0) -> str:
    """The room that was lost between the same hour of two days. A daily cycle cancels out."""
    return f"({_room(since)} - {_room(until)})"


def _lesser(one: str, other: str) -> str:
    return f"({one} < {other} or {other} and {one})"


def _days_left_after_a_spurt() -> str:
    """Two days in a row lost room, for 3 hours on end. That is remembered for 4 days, to span a weekend."""
    rate = f"max_over_time(min_over_time({_lesser(_lost(1), _lost(2, 1))}[3h:30m])[4d:1h])"
    as_a_week_ago = f"abs{_lost(7)} < 0.03"
    return f"({_BASIC_ROOM} / ({rate} > 0) unless {as_a_week_ago})"


def _days_left_by_the_week() -> str:
    """A weekly cycle cancels out of the mean rate, and one rollout out of the median. It reads 8 days."""
    mean = f"avg_over_time({_lost(7)}[1d:1h]) / 7"
    median = f"quantile_over_time(0.5, {_lost(1)}[7d:1h])"
    at_busy_hours = f"clamp_min(quantile_over_time(0.1, {_BASIC_ROOM}[7d:1h]), {NEARLY_FULL})"
    return f"{at_busy_hours} / ({_lesser(mean, median)} > 0)"


def _stranded(loss: str) -> str:
    for_room = fleet.where(f'loss="{loss}"', 'cause="room"').total("pool_stranded_pods", *POOL)
    return f"{for_room} > 0 unless {_DEVICES_ARE_IN_USE}"


def _shortfall_by_sums() -> str:
    """For a fixed pool that has no stranded_pods, as when RBAC forbids a kind that placement needs."""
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
        conditions=[
            f"({_days_left_after_a_spurt()} < 4 or {_days_left_by_the_week()} < 21)",
            f"and {_BASIC_ROOM} >= {NEARLY_FULL}",
        ],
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
