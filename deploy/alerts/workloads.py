"""Alerts about pods that wait, are at risk, or hold room that they do not use."""

from deploy.alerts.alert import AMOUNT, COUNT, PERCENT, THE_CLUSTER, THE_RESOURCE, Alert, if_label, label
from deploy.alerts.records import HAS_UNTAINTED_NODES, IDLE, NAMESPACE, WORKLOAD, fleet, on, pods
from grafana.promql import CLUSTER, DEVICES

_THE_NAMESPACE = f"Namespace {label('namespace')} of {THE_CLUSTER}"
_THE_WORKLOAD = f"{label('workload_kind')} {label('namespace')}/{label('workload')} of {THE_CLUSTER}"
_THE_OWNER = if_label("workload", _THE_WORKLOAD, _THE_NAMESPACE)
_IDLE_DAY = f"{IDLE}[1d:10m]"  # 144 points, whatever the evaluation interval

_QUOTA = (*NAMESPACE, "quota", "resource")
_compute_quotas = fleet.where(
    'resource=~"(requests|limits)[.].+|(count/)?pods|.+[.]deviceclass[.].+"', 'resource!="requests.storage"'
)


def _memory_share(part: str, whole: str) -> str:
    return fleet.where('resource="memory"').share(f"node_{part}", f"node_{whole}", CLUSTER, "node")


def _hpa_shortfall() -> str:
    """Pods that request devices are taken to tolerate taints, and others not."""
    by = (CLUSTER, "resource")
    wanted = fleet.total("workload_hpa_scaling", *WORKLOAD, "resource")
    wants_devices = fleet.where(DEVICES).total("workload_hpa_scaling", *WORKLOAD)

    def beyond(measure: str) -> str:
        room = f"{fleet.total(f'cluster_{measure}', *by)} + {fleet.total('cluster_growth', *by)}"
        return f"{wanted} - {on(*by)} group_left () ({room}) > 0"

    return (
        f"{beyond('schedulable_untainted')} and {on(CLUSTER)} {HAS_UNTAINTED_NODES}"
        f" unless {on(*WORKLOAD)} {wants_devices} or {beyond('schedulable')}"
    )


def _waste_threshold(resource: str, least: str) -> str:
    requests = fleet.where(f'resource="{resource}"').total("namespace_requests", *NAMESPACE, "resource")
    return f"clamp_min({requests} / 2, {least})"


ALERTS = [
    Alert(
        name="KubecapPodsUnschedulable",
        lasting="15m",
        conditions=[
            f"{pods.total('workload_unschedulable', *WORKLOAD)} > 0",
            # With `detail: namespace` there are no workloads.
            f"or {on(*NAMESPACE)} {pods.total('namespace_unschedulable', *NAMESPACE)} > 0",
        ],
        summary="Pods find no node.",
        description=f"{_THE_OWNER} has {COUNT} unschedulable pod(s).",
        action=f"`kubecap pending -n {label('namespace')}` gives the scheduler's reason and what would help.",
    ),
    Alert(
        name="KubecapQuotaNearlySpent",
        lasting="15m",
        conditions=[
            _compute_quotas.total("quota_used", *_QUOTA),
            f"/ ({_compute_quotas.total('quota_hard', *_QUOTA)} > 0) >= 0.9",
        ],
        summary="A ResourceQuota is nearly spent.",
        description=f"{_THE_NAMESPACE} uses {PERCENT} of {THE_RESOURCE} in its quota {label('quota')}.",
        action="Raise the quota, or lower requests as `kubecap recommend` advises. "
        "`kubecap pending` shows the replicas that it already refuses.",
    ),
    Alert(
        name="KubecapHpaLacksRoom",
        severity="info",
        lasting="5m",
        conditions=[_hpa_shortfall()],
        summary="An HPA is scaling up, and its next replicas lack room.",
        description=f"{_THE_WORKLOAD} needs {AMOUNT} more of {THE_RESOURCE} than the cluster has or can add.",
        action="Add nodes or raise the autoscaler's limit. `kubecap fit` says how many, and of which pool.",
    ),
    Alert(
        name="KubecapNodeMemoryOvercommitted",
        lasting="15m",
        # The kubelet evicts when the pods near allocatable, or the whole node nears its capacity.
        conditions=[
            f"({_memory_share('pod_usage', 'allocatable')} > 0.9",
            f"or {_memory_share('usage', 'capacity')} > 0.9)",
            f"and ({_memory_share('limits', 'allocatable')} > 1",
            # Where pods use more than the sum of their limits, some have none.
            f"or {_memory_share('limits', 'pod_usage')} < 1)",
        ],
        summary="A node's memory is overcommitted and nearly used up.",
        description=f"Node {label('node')} of {THE_CLUSTER} uses {PERCENT} of its memory, "
        "and its pods' limits allow more than it has.",
        action="Move a large pod off the node. Then raise memory requests as `kubecap recommend` advises.",
    ),
    Alert(
        name="KubecapEvictionsBlocked",
        severity="info",
        lasting="2h",
        conditions=[f"{fleet.total('cluster_blocked_evictions', CLUSTER)} > 0"],
        summary="Eviction limits keep a cluster out of balance.",
        description=f"Limits prevent {COUNT} eviction(s) that would balance {THE_CLUSTER}.",
        action="Check that the descheduler runs. Then run it more often, or raise its eviction limits.",
    ),
    Alert(
        name="KubecapLastingWaste",
        severity="info",
        lasting="1h",
        slow=True,
        # A quantile, not the minimum: new pods are not idle until warm, so each rollout leaves a dip.
        conditions=[
            f"quantile_over_time(0.05, {_IDLE_DAY})",
            f"> ({_waste_threshold('cpu', '4')} or {_waste_threshold('memory', '16 * 2^30')})",
            f"and count_over_time({_IDLE_DAY}) > 0.95 * 144",
        ],
        summary="A namespace leaves most of its requests idle.",
        description=f"{_THE_NAMESPACE} has left {AMOUNT} of requested {THE_RESOURCE} idle for a day.",
        action=f"`kubecap recommend -n {label('namespace')}` says what each container should request.",
    ),
]
