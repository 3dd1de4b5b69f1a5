"""The demo's three clusters: a shop on EKS, machine learning on GKE, and staging on AKS."""

from functools import partial
from typing import Any

from exporter.demo.plan import GPU, Plan, Pool, Workload

CONFIG: dict[str, Any] = {
    "export_labels": {"namespaces": ["team"]},
    "reclaim": {"warm_up": "0s"},
    "balance": {
        "thresholds": {"cpu": 40, "memory": 40, "pods": 40},
        "target_thresholds": {"cpu": 70, "memory": 70, "pods": 70},
        "max_evictions": {"node": 2, "namespace": 3, "total": 5},
    },
    "shapes": [
        {"name": "web", "requests": {"cpu": "500m", "memory": "1Gi"}},
        {"name": "large", "requests": {"cpu": 4, "memory": "16Gi"}},
        {
            "name": "gpu-job",
            "requests": {"cpu": 4, "memory": "16Gi", GPU: 1},
            "tolerations": [{"key": GPU, "operator": "Exists"}],
        },
    ],
}

TEAMS = {
    "platform": ("kube-system", "monitoring", "ingress", "ci"),
    "shop": ("storefront", "catalog", "previews"),
    "payments": ("checkout",),
    "search": ("search",),
    "data": ("databases", "analytics", "pipelines"),
    "ml": ("training", "serving", "notebooks"),
}

DaemonSet = partial(Workload, kind="DaemonSet", cpu_limit=0)
StatefulSet = partial(Workload, kind="StatefulSet")
CronJob = partial(Workload, kind="CronJob")
Job = partial(Workload, kind="Job", cpu_limit=1)


def _platform(pool: str) -> tuple[Workload, ...]:
    return (
        DaemonSet("kube-system", "kube-proxy", "", 0, 100, 64, 0.1, memory_limit=0),
        DaemonSet("monitoring", "node-exporter", "", 0, 50, 64, 0.3, 0.4),
        DaemonSet("monitoring", "fluent-bit", "", 0, 100, 128, 0.4, memory_limit=2),
        Workload("kube-system", "coredns", pool, 3, 100, 128, 0.3, 0.4, cpu_limit=0),
        Workload("kube-system", "metrics-server", pool, 2, 100, 256, 0.2, 0.4),
        Workload("ingress", "ingress-nginx", pool, 3, 500, 512, 0.6, cpu_limit=0),
        StatefulSet("monitoring", "prometheus", pool, 2, 1000, 6144, 0.7, 0.85),
        Workload("monitoring", "grafana", pool, 1, 250, 512, 0.15, 0.5),
    )


def _karpenter(pool: str, capacity_type: str) -> dict[str, str]:
    return {"karpenter.sh/nodepool": pool, "karpenter.sh/capacity-type": capacity_type}


SHOP = Plan(
    name="prod-eu",
    labels={"env": "prod", "region": "eu-west-1"},
    zones=("eu-west-1a", "eu-west-1b", "eu-west-1c"),
    pool_label="eks.amazonaws.com/nodegroup",
    node_name="ip-10-12-{index}-{octet}",
    pools=(
        Pool("system", "m6i.xlarge", 4, 16, "..."),
        Pool(
            "general",
            "m6i.2xlarge",
            8,
            32,
            "bb.h..b.c.b..nn",
            _karpenter("general", "on-demand"),
            cpu_limit=200,
        ),
        # At its limit: no further node fits under it.
        Pool("batch", "c6i.4xlarge", 16, 32, "bb..", _karpenter("batch", "spot"), cpu_limit=70),
        Pool("databases", "r6i.2xlarge", 8, 64, "...", taint="dedicated"),
    ),
    workloads=(
        *_platform("system"),
        # Asks for little, has no ceiling, and burns a whole node.
        Workload("catalog", "thumbnailer", "general", 4, 250, 1024, 6.4, 0.9, cpu_limit=0, hot=True),
        # Asks for far more than it uses.
        Workload("search", "query", "general", 8, 2000, 8192, 0.09, 0.22, cpu_limit=1),
        Workload("search", "indexer", "batch", 4, 4000, 8192, 0.12, 0.3, cpu_limit=1),
        Workload("storefront", "web", "general", 22, 500, 1024, 0.7, sidecar=True, surge=6),
        Workload("storefront", "cart", "general", 10, 250, 768, 0.6, sidecar=True, surge=3),
        Workload("storefront", "sessions", "general", 6, 250, 2048, 0.4, 0.85),
        Workload("catalog", "products", "general", 12, 500, 1536, 0.65, memory_limit=1.5, sidecar=True),
        Workload("catalog", "reviews", "general", 6, 250, 512, 0.35, memory_limit=2),
        Workload("checkout", "orders", "general", 8, 1000, 2048, 0.5, sidecar=True, surge=2),
        Workload("checkout", "payments", "general", 6, 500, 1024, 0.45, cpu_limit=1),
        Workload("checkout", "fraud-check", "general", 4, 750, 3072, 0.8, 0.8),
        StatefulSet("databases", "postgres", "databases", 3, 4000, 32768, 0.55, 0.9, cpu_limit=1),
        StatefulSet("databases", "kafka", "databases", 3, 2000, 16384, 0.6, 0.8),
        StatefulSet("databases", "redis", "databases", 3, 500, 6144, 0.3, 0.75),
        Workload("analytics", "clickstream", "batch", 12, 2000, 3072, 0.85, surge=3),
        CronJob("analytics", "sales-report", "batch", 2, 2000, 4096, 0.9),
        CronJob("catalog", "price-import", "batch", 1, 1000, 2048, 0.8),
    ),
    quotas={"search": 1, "storefront": 2, "checkout": 1.6},
)

LEARNING = Plan(
    name="ml-us",
    labels={"env": "prod", "region": "us-central1"},
    zones=("us-central1-a", "us-central1-f"),
    pool_label="cloud.google.com/gke-nodepool",
    node_name="gke-ml-{pool}-{group}-{suffix}",
    pools=(
        Pool("services", "n2-standard-16", 16, 64, "bb..n", max_nodes=8),
        Pool("training", "a2-highgpu-4g", 48, 340, "....", gpus=4, taint=GPU),
        Pool("inference", "g2-standard-8", 8, 32, "......", gpus=1, taint=GPU, max_nodes=8),
        Pool("research", "a3-highgpu-4g", 104, 936, "..", taint=GPU, devices=4),
    ),
    workloads=(
        *_platform("services"),
        DaemonSet("kube-system", "gpu-plugin", "training", 0, 50, 64, 0.1),
        Job("training", "ranker", "training", 2, 40000, 262144, 0.7, 0.8, gpus=4),
        StatefulSet("training", "embedder", "training", 2, 24000, 163840, 0.6, cpu_limit=1, gpus=3),
        # Two GPUs are free, but on different nodes: these wait.
        Job("training", "fine-tune", "training", 3, 16000, 98304, gpus=2),
        Workload("serving", "recommender", "inference", 5, 6000, 20480, 0.5, cpu_limit=1, gpus=1),
        # One of these finds a GPU; the other waits, never for long.
        CronJob("pipelines", "batch-score", "inference", 2, 4000, 16384, 0.9, gpus=1),
        StatefulSet("training", "llm", "research", 3, 40000, 393216, 0.5, cpu_limit=1, devices=2),
        Workload("serving", "gateway", "services", 6, 500, 1024, sidecar=True, surge=3),
        Workload("serving", "features", "services", 8, 1500, 6144, 0.6, 0.8),
        StatefulSet("notebooks", "jupyter", "services", 9, 2000, 8192, 0.04, 0.25, memory_limit=2),
        Workload("pipelines", "scheduler", "services", 2, 1000, 2048, 0.4),
        CronJob("pipelines", "feature-export", "services", 2, 2000, 8192, 0.95),
    ),
)

STAGING = Plan(
    name="staging",
    labels={"env": "staging", "region": "westeurope"},
    zones=("westeurope-1", "westeurope-2"),
    pool_label="kubernetes.azure.com/agentpool",
    node_name="aks-{pool}-vmss{index:06}",
    pools=(
        Pool("system", "Standard_D4s_v5", 4, 16, "..."),
        Pool("apps", "Standard_D8s_v5", 8, 32, "b...nnx"),
    ),
    workloads=(
        *_platform("system"),
        Workload("storefront", "web", "apps", 3, 500, 1024, 0.08, 0.4, sidecar=True),
        Workload("catalog", "products", "apps", 2, 500, 1536, 0.06, 0.4, sidecar=True),
        Workload("checkout", "orders", "apps", 2, 1000, 2048, 0.05, 0.35, sidecar=True),
        Workload("search", "query", "apps", 1, 2000, 8192, 0.02, 0.15, cpu_limit=1),
        StatefulSet("databases", "postgres", "apps", 1, 1000, 4096, 0.15, 0.6),
        Workload("previews", "preview", "apps", 18, 100, 512, 0.1, 0.5, cpu_limit=0, memory_limit=0, surge=6),
        CronJob("ci", "smoke-test", "apps", 3, 1000, 2048, 1.2),
        # Larger than any node.
        Workload("ci", "load-generator", "apps", 1, 12000, 8192),
    ),
)

PLANS = (SHOP, LEARNING, STAGING)
