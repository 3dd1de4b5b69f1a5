"""Seeded clusters and launches. Each keeps to its own nodes and namespaces, so many share a control plane."""

import copy
import random

from tests.placement import objects as o
from tests.placement.features import NAMESPACE_FEATURES, POD_FEATURES, SCENARIO, TAINT, Features
from tests.placement.objects import GPU
from tests.support import autoscaling, manifests

SHARED = [
    autoscaling.device_class("any-device"),
    autoscaling.device_class("gpu", f"device.attributes['{autoscaling.DRIVER}'].type == 'gpu'"),
    o.named("scheduling.k8s.io/v1", "PriorityClass", "gold", value=0),  # no higher, or it would preempt
    o.named(
        "node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox",
        overhead={"podFixed": {"cpu": "700m", "memory": "200Mi"}},
        scheduling={"nodeSelector": {"disk": "ssd"}, "tolerations": [TAINT]},
    ),
]  # fmt: skip


class Scenario(Features):
    """`base` is there first, and `old` runs before `manifest` is applied."""

    def __init__(self, seed, fewest_nodes=3):
        self.rng = rng = random.Random(seed)
        self.name, self.features = f"s{seed}", set()
        self.neighbours = f"{self.name}-next-door"
        self.nodes = [self._node(number) for number in range(rng.randint(fewest_nodes, fewest_nodes + 3))]
        self.base = [
            self._namespace(self.name, "ours"),
            self._namespace(self.neighbours, "theirs"),
            *self.nodes,
        ]
        self.old, self.manifest, self.desired = [], [], {}
        for node in self.nodes:
            self.base += [self._tenant(node, number) for number in range(rng.choice([0, 1, 1, 2]))]

    def __repr__(self):
        return f"{self.name} ({', '.join(sorted(self.features))})"

    def add_workload(self, name, kind, replicas, features, cpu=None):
        rng = self.rng
        requests = {"cpu": cpu or f"{rng.choice([100, 250, 400, 700, 1000, 1500])}m"}
        requests["memory"] = f"{rng.choice([128, 256, 512, 1024, 2500])}Mi"
        sized = {"limits": requests} if rng.random() < 0.2 else {"requests": requests}
        made = o.workload(
            name, replicas, kind=kind, namespace=self.name, containers=[manifests.container(**sized)],
            nodeSelector={SCENARIO: self.name}, terminationGracePeriodSeconds=0, affinity={}, tolerations=[],
        )  # fmt: skip
        if kind == "Deployment":  # no pod gets ready here, so a rolling update would never end
            made["spec"]["strategy"] = {"type": "Recreate"}
        for feature in features:
            getattr(self, f"_{feature}")(made, made["spec"]["template"]["spec"])
        self.features |= {kind, *features}
        self.manifest.append(made)
        return made

    def _namespace(self, name, side):
        made = o.named("v1", "Namespace", name)
        made["metadata"]["labels"] = {SCENARIO: self.name, "side": f"{self.name}-{side}"}
        return made

    def _node(self, number):
        rng, name = self.rng, f"{self.name}-n{number}"
        zone, cores = f"{self.name}-{'abc'[number % 3]}", rng.choice([2, 4, 4, 8])
        # The topologies named after the scenario are for rules that would see other scenarios' nodes.
        labels = {SCENARIO: self.name, f"host-{self.name}": name, "cores": str(cores)}
        labels |= {"disk": rng.choice(["ssd", "ssd", "hdd"])}
        has_zone = rng.random() < 0.93
        labels |= {f"zone-{self.name}": zone} if has_zone else {}
        return o.node(
            name, zone if has_zone else None, labels=labels,
            cpu=f"{cores * 1000 - rng.randint(0, 150)}m", memory=f"{cores * rng.choice([1500, 4000])}Mi",
            pods=str(rng.choice([4, 8, 110, 110])), extra={GPU: str(rng.choice([0, 1, 2, 4]))},
            taints=rng.choices([[], [TAINT], [TAINT | {"effect": "PreferNoSchedule"}]], [15, 3, 1])[0],
            unschedulable=rng.random() < 0.06,
        )  # fmt: skip

    def _tenant(self, node, number):
        rng, home = self.rng, node["metadata"]["name"]
        ports = [
            {
                "containerPort": 80,
                "hostPort": 80,
                **rng.choice([{}, {}, {"protocol": "UDP"}, {"hostIP": "10.0.0.1"}]),
            }
        ]
        requests = {"cpu": f"{rng.randint(50, 900)}m", "memory": f"{rng.randint(50, 1200)}Mi"}
        shuns = o.apart(o.term("unwelcome", f"host-{self.name}", namespaceSelector={}))
        shuns["podAntiAffinity"][o.REQUIRED][0]["labelSelector"] = {"matchLabels": {"noisy": "yes"}}
        tenant = manifests.pod(
            f"{home}-{number}", namespace=rng.choice([self.name, self.name, self.neighbours]), node=home,
            labels={"app": rng.choice(["db", "cache"])}, affinity=shuns if rng.random() < 0.3 else {},
            containers=[manifests.container(requests=requests, ports=ports if rng.random() < 0.25 else [])],
        )  # fmt: skip
        del tenant["status"]
        return tenant


def launch(seed):
    """One to three workloads, each with up to three features."""
    scenario = Scenario(seed)
    rng = scenario.rng
    count = rng.choice([1, 1, 1, 2, 2, 3])
    for number in range(count):
        [kind] = rng.choices(["Deployment", "StatefulSet", "Job", "DaemonSet"], [12, 3, 2, 2])
        features = rng.sample(POD_FEATURES, rng.choice([0, 1, 1, 2, 2, 3] if count == 1 else [0, 0, 1, 1, 2]))
        if not number and rng.random() < 0.4:
            features.append(rng.choice(NAMESPACE_FEATURES))
        made = scenario.add_workload(
            f"w{number}", kind, rng.randint(1, 9 if count == 1 else 4), dict.fromkeys(features)
        )
        if kind == "Deployment" and not number and "hpa" not in features and rng.random() < 0.2:
            scenario.features.add("upgrade")
            scenario.old.append(old := copy.deepcopy(made))
            old["spec"]["replicas"] = rng.randint(1, 4)
            old["spec"]["template"]["spec"]["containers"][0]["image"] = "registry.example/app:0"
    return scenario


def running_cluster(seed):
    """Workloads that are there already, for an outage or a consolidation."""
    scenario = Scenario(seed, fewest_nodes=4)
    rng = scenario.rng
    # A bare pod would hold its node, so these tenants belong to DaemonSets.
    for tenant in [each for each in scenario.base if each["kind"] == "Pod"]:
        tenant["metadata"]["ownerReferences"] = manifests.owned_by("DaemonSet", "tenant")
    for number in range(rng.randint(2, 5)):
        kind = rng.choice(["ReplicaSet", "ReplicaSet", "ReplicaSet", "StatefulSet"])
        features = rng.sample(POD_FEATURES, rng.choice([0, 0, 1, 1, 2]))
        scenario.add_workload(f"w{number}", kind, rng.randint(1, 4), dict.fromkeys(features))
    scenario.old, scenario.manifest = scenario.manifest, []
    return scenario
