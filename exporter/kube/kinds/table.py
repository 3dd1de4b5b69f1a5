"""Every kind that kubecap reads.

The table drives the exporter, the commands, `--file`, `check`, the simulator, the chart's RBAC and the docs.
"""

from functools import partial
from typing import Any

from exporter.config.settings import Settings
from exporter.kube.kinds import (
    autoscaler_status,
    claim_templates,
    controllers,
    device_classes,
    device_taint_rules,
    disruption_budgets,
    hpas,
    limit_ranges,
    nodepools,
    nodes,
    pod_schema,
    pods,
    priority_classes,
    quotas,
    resource_claims,
    resource_slices,
    runtime_classes,
    usage,
    volume_claims,
    volumes,
    vpas,
    wire,
)
from exporter.kube.kinds.kind import Kind
from exporter.model.samples import Sample
from exporter.model.selectors import Labels


def _usage(source: str, name: str, plural: str, gives: str) -> Kind[Sample]:
    return usage.UsageKind(
        source=source, name=name, plural=plural, group="metrics.k8s.io", versions=("v1beta1", "v1"),
        namespaced=plural == "pods", schema=usage.Schema, read=usage.read, follow="usage", required=True,
        served_by="metrics-server", gives=gives,
    )  # fmt: skip


def _controller(name: str, group: str) -> Kind[controllers.Shortfall]:
    """Listing these costs as much as listing the pods, so the exporter leaves them alone."""
    return Kind(
        name=name, plural=f"{name.lower()}s", group=group, namespaced=True, follow="never",
        schema=controllers.Schema, read=partial(controllers.shortfall, name),
        gives="replicas that a quota refuses, in `pending`",
    )  # fmt: skip


def _labels(item: wire.Labelled) -> Labels:
    return item.metadata.labels


_DRA, _DRA_VERSIONS = "resource.k8s.io", ("v1", "v1beta2")

# fmt: off
PODS = Kind(
    name="Pod", plural="pods", namespaced=True, follow="watch", required=True,
    schema=pod_schema.Pod, read=pods.read, field_selector=pods.UNFINISHED, node_of=pods.node_of,
    gives="requests, limits and what waits",
)
POD_USAGE = _usage("pod_usage", "PodMetrics", "pods", gives="the usage of pods, idle and reclaimable")
NODES = Kind(
    name="Node", plural="nodes", follow="watch", required=True, schema=nodes.Schema, read=nodes.read,
    gives="capacity and room",
)
NODE_USAGE = _usage("node_usage", "NodeMetrics", "nodes", gives="the usage of nodes, and reclaimable")
NAMESPACES = Kind(
    name="Namespace", plural="namespaces", follow="watch", schema=wire.Labelled, read=_labels,
    gives="the labels of namespaces",
)
QUOTAS = Kind(
    name="ResourceQuota", plural="resourcequotas", namespaced=True, schema=quotas.Schema, read=quotas.read,
    gives="quota gauges, and quotas in `fit`",
)
HPAS = Kind(
    name="HorizontalPodAutoscaler", plural="horizontalpodautoscalers", group="autoscaling", versions=("v2",),
    namespaced=True, schema=hpas.Schema, read=hpas.read, gives="hpa_growth, and idle that allows for HPAs",
)
NODEPOOLS = Kind(
    name="NodePool", plural="nodepools", group="karpenter.sh", versions=("v1", "v1beta1"),
    schema=nodepools.Schema, read=nodepools.read, served_by="Karpenter",
    gives="the ceiling and growth of Karpenter's pools",
)
AUTOSCALER_STATUS = Kind(
    source="autoscaler_status", name="ConfigMap", plural="configmaps", namespaced=True,
    single=Settings().autoscaler_status,
    schema=autoscaler_status.Schema, read=autoscaler_status.read,
    gives="the cluster autoscaler's node groups, and their pools' ceiling and growth",
)
RESOURCE_SLICES = Kind(
    name="ResourceSlice", plural="resourceslices", group=_DRA, versions=_DRA_VERSIONS,
    schema=resource_slices.Schema, read=resource_slices.read, gives="DRA devices",
)
RESOURCE_CLAIMS = Kind(
    name="ResourceClaim", plural="resourceclaims", group=_DRA, versions=_DRA_VERSIONS, namespaced=True,
    schema=resource_claims.Schema, read=resource_claims.read, gives="which DRA devices are allocated",
)
DEVICE_CLASSES = Kind(
    name="DeviceClass", plural="deviceclasses", group=_DRA, versions=_DRA_VERSIONS,
    schema=device_classes.Schema, read=device_classes.read, gives="which DRA devices pods wait for",
)
DEVICE_TAINT_RULES = Kind(
    name="DeviceTaintRule", plural="devicetaintrules", group=_DRA, versions=(*_DRA_VERSIONS, "v1alpha3"),
    schema=device_taint_rules.Schema, read=device_taint_rules.read, gives="which DRA devices are schedulable",
)
VPAS = Kind(
    name="VerticalPodAutoscaler", plural="verticalpodautoscalers", group="autoscaling.k8s.io",
    namespaced=True, follow="never", schema=vpas.Schema, read=vpas.read,
    served_by="the Vertical Pod Autoscaler", gives="`recommend` that leaves alone what a VPA sizes",
)
LIMIT_RANGES = Kind(
    name="LimitRange", plural="limitranges", namespaced=True,
    schema=limit_ranges.Schema, read=limit_ranges.read, gives="default requests and their bounds, in `fit`",
)
RUNTIME_CLASSES = Kind(
    name="RuntimeClass", plural="runtimeclasses", group="node.k8s.io",
    schema=runtime_classes.Schema, read=runtime_classes.read, gives="`fit` for pods with a runtime class",
)
PRIORITY_CLASSES = Kind(
    name="PriorityClass", plural="priorityclasses", group="scheduling.k8s.io",
    schema=priority_classes.Schema, read=priority_classes.read, gives="`fit` for pods with a priority class",
)
CLAIM_TEMPLATES = Kind(
    name="ResourceClaimTemplate", plural="resourceclaimtemplates", group=_DRA, versions=_DRA_VERSIONS,
    namespaced=True, schema=claim_templates.Schema, read=claim_templates.read,
    gives="`fit` for pods that claim DRA devices",
)
VOLUME_CLAIMS = Kind(
    name="PersistentVolumeClaim", plural="persistentvolumeclaims", namespaced=True,
    schema=volume_claims.Schema, read=volume_claims.read, gives="where pods with volumes can go",
)
VOLUMES = Kind(
    name="PersistentVolume", plural="persistentvolumes", schema=volumes.Schema, read=volumes.read,
    gives="where pods with volumes can go",
)
DISRUPTION_BUDGETS = Kind(
    name="PodDisruptionBudget", plural="poddisruptionbudgets", group="policy", namespaced=True,
    schema=disruption_budgets.Schema, read=disruption_budgets.read, gives="removable_nodes",
)
REPLICA_SETS = _controller("ReplicaSet", "apps")
STATEFUL_SETS = _controller("StatefulSet", "apps")
DAEMON_SETS = _controller("DaemonSet", "apps")
JOBS = _controller("Job", "batch")
# fmt: on

KINDS: list[Kind[Any]] = [row for row in globals().values() if isinstance(row, Kind)]
