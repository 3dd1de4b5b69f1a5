"""The config file. docs/configuration.md explains each key."""

from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta, structs

from exporter.config.entries import AnyEntry, Entry, HubEntry, Name
from exporter.config.pools import PoolRule
from exporter.config.prices import Prices
from exporter.config.prometheus import Prometheus
from exporter.config.recommend import Recommend
from exporter.config.values import (
    NO,
    Duration,
    Flag,
    Nanos,
    Section,
    SelectorText,
    check_label_name,
    check_object_key,
    check_resource_name,
    exported_label_name,
    label_name,
)

Detail = Literal["namespace", "workload", "pod", "container"]
Percent = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=0)]

KARPENTER_POOL = "karpenter.sh/nodepool"


class ExportLabels(Section, frozen=True):
    nodes: tuple[Name, ...] = ()
    namespaces: tuple[Name, ...] = ()
    pods: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        keys: dict[str, str] = {}
        for key in (*self.nodes, *self.namespaces, *self.pods):
            name = exported_label_name(key)
            if keys.setdefault(name, key) != key:
                raise ValueError(f"{keys[name]!r} and {key!r} would both become {name}: export only one")


class MaxUtilization(Section, frozen=True):
    cpu: Percent = 80
    memory: Percent = 80


class Reserved(Section, frozen=True):
    cpu: Nanos = Nanos("0")
    memory: Nanos = Nanos("0")


class Reclaim(Section, frozen=True):
    max_node_utilization_percent: MaxUtilization = MaxUtilization()
    reserved: Reserved = Reserved()
    margin_percent: Annotated[float, Meta(ge=0, le=1000)] = 15
    window: Duration = Duration("5m")
    warm_up: Duration = Duration("5m")

    def __post_init__(self) -> None:
        if not self.window:
            raise ValueError("window must be longer than 0s")


class MaxEvictions(Section, frozen=True):
    node: Count | None = None
    namespace: Count | None = None
    total: Count | None = None

    @property
    def any_set(self) -> bool:
        return self != MaxEvictions()


class Balance(Section, frozen=True):
    basis: Literal["requests", "usage"] = "requests"
    thresholds: dict[str, Percent] = {}
    target_thresholds: dict[str, Percent] = {}
    use_deviation_thresholds: Flag = NO
    evict_local_storage_pods: Flag = NO
    ignore_pvc_pods: Flag = NO
    max_evictions: MaxEvictions = MaxEvictions()

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """For each resource, the threshold and the target threshold."""
        resources = self.thresholds or self.target_thresholds or ("cpu", "memory", "pods")
        return {
            name: (self.thresholds.get(name, 20), self.target_thresholds.get(name, 50)) for name in resources
        }

    def __post_init__(self) -> None:
        if (
            self.thresholds
            and self.target_thresholds
            and self.thresholds.keys() != self.target_thresholds.keys()
        ):
            raise ValueError("thresholds and target_thresholds must name the same resources")
        for resource, (low, high) in self.bounds.items():
            check_resource_name(resource)
            if low > high and not self.use_deviation_thresholds:
                raise ValueError(f"the threshold of {resource!r} is above its target threshold")
            if self.basis == "usage" and resource not in ("cpu", "memory", "pods"):
                raise ValueError(f"{resource!r} has no usage: with basis usage, name cpu, memory or pods")


class ShapeToleration(Section, frozen=True):
    key: str = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""


class NamedShape(Section, frozen=True):
    name: Name
    requests: dict[str, Nanos] = {}
    node_selector: dict[str, str] = {}
    tolerations: tuple[ShapeToleration, ...] = ()

    def __post_init__(self) -> None:
        for resource in self.requests:
            check_resource_name(resource)


class Settings(Section, frozen=True):
    clusters: tuple[AnyEntry, ...] = ()
    interval: Duration = Duration("15s")
    stale_after: Duration = Duration("5m")
    detail: Detail = "workload"
    drop: tuple[str, ...] = ()
    skip_sources: tuple[str, ...] = ()
    cluster_label: str = "cluster"
    pool_labels: tuple[str, ...] = (
        KARPENTER_POOL,
        "eks.amazonaws.com/nodegroup",
        "cloud.google.com/gke-nodepool",
        "kubernetes.azure.com/agentpool",
        "kops.k8s.io/instancegroup",
        "nvidia.com/gpu.product",
        "node.kubernetes.io/instance-type",
    )
    autoscaled_pools: tuple[str, ...] = ()
    pools: tuple[PoolRule, ...] = ()
    autoscaler_status: str = "kube-system/cluster-autoscaler-status"
    exclude_nodes: SelectorText = SelectorText("type=virtual-kubelet")
    workload_kinds: tuple[str, ...] = ()
    export_labels: ExportLabels = ExportLabels()
    reclaim: Reclaim = Reclaim()
    balance: Balance | None = None
    shapes: tuple[NamedShape, ...] = ()
    prices: Prices | None = None
    prometheus: Prometheus | None = None
    recommend: Recommend = Recommend()

    def __post_init__(self) -> None:
        for interval in (self.interval, *(e.interval for e in self.clusters if e.interval is not None)):
            if not interval:
                raise ValueError("interval must be longer than 0s")
            if self.stale_after < interval:
                raise ValueError("stale_after must be at least as long as interval")
        check_object_key(self.autoscaler_status, "autoscaler_status")
        for name, count in Counter(shape.name for shape in self.shapes).items():
            if count > 1:
                raise ValueError(f"shapes: {count} are named {name!r}")
        self._check_label_names("cluster_label", [])
        for index, entry in enumerate(self.clusters):
            copied = entry.labels_from if isinstance(entry, HubEntry) else ()
            self._check_label_names(f"clusters[{index}]", [*entry.labels, *map(label_name, copied)])

    def for_entry(self, entry: Entry) -> "Settings":
        """With the keys that the entry sets for its own clusters."""
        shared = set(Entry.__struct_fields__) & set(self.__struct_fields__)
        own = {key: value for key in shared if (value := getattr(entry, key)) is not None}
        return structs.replace(self, **own) if own else self

    def _check_label_names(self, place: str, names: list[str]) -> None:
        exports = self.export_labels
        taken = set(map(exported_label_name, (*exports.nodes, *exports.namespaces, *exports.pods)))
        for name in (self.cluster_label, *names):
            try:
                check_label_name(name)
            except ValueError as error:
                raise ValueError(f"{place}: {error}") from None
            if name in taken:
                raise ValueError(f"{place}: the label {name!r} would be on a series twice: rename one")
            taken.add(name)
