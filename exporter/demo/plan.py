"""What a demo cluster is made of. Amounts are millicores and MiB."""

from collections.abc import Mapping
from typing import NamedTuple

GPU = "nvidia.com/gpu"
DRIVER = "gpu.nvidia.com"


class Pool(NamedTuple):
    name: str
    instance_type: str
    cores: int
    gibibytes: int
    # A letter a node: `.` ordinary, `b` busy, `h` hot, `n` new and still empty, `c` cordoned, `x` not ready.
    nodes: str
    labels: Mapping[str, str] = {}
    gpus: int = 0
    taint: str = ""
    devices: int = 0  # GPUs that DRA hands out
    max_nodes: int = 0  # the cluster autoscaler's
    cpu_limit: int = 0  # Karpenter's, in cores


class Workload(NamedTuple):
    namespace: str
    name: str
    pool: str  # empty for a DaemonSet on every node
    replicas: int
    cpu: int
    memory: int
    cpu_load: float = 0.55  # usage as a share of the request
    memory_load: float = 0.7
    kind: str = "Deployment"
    cpu_limit: float = 2  # as a multiple of the request; 0 for none
    memory_limit: float = 1
    gpus: int = 0
    devices: int = 0  # GPUs through DRA
    sidecar: bool = False
    surge: int = 0  # replicas that its HPA adds and takes away
    hot: bool = False  # runs on the hot node


class Plan(NamedTuple):
    name: str
    labels: Mapping[str, str]
    zones: tuple[str, ...]
    pool_label: str
    node_name: str  # a format over pool, index, octet and suffix
    pools: tuple[Pool, ...]
    workloads: tuple[Workload, ...]
    quotas: Mapping[str, float] = {}  # by namespace: its cpu limit, as a multiple of its first requests
