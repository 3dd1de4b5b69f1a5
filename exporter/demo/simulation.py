"""Brings a Plan to life: nodes, a small scheduler, controllers that churn, and usage that moves."""

import asyncio
import math
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.demo import controllers, objects
from exporter.demo.plan import GPU, Plan, Pool, Workload
from exporter.demo.world import Object, World

TICK_SECONDS = 5
CRON_TICKS = 24  # a CronJob runs for half of these
WAVE_TICKS = 180
MIB = 2**20
DISK_MIB = 102400
STARTING_SECONDS = 2
SIDECAR_CPU, SIDECAR_MEMORY = 100, 128
# How strongly each sort of node draws new pods.
PULL = {".": 1.0, "b": 4.0, "h": 0.7, "c": 0.6}


@dataclass(eq=False)
class Machine:
    name: str
    pool: Pool
    sort: str
    left: list[int]  # millicores, MiB, GPUs and DRA devices not yet requested
    readings: list[tuple[float, float]] = field(default_factory=list)


class Member(NamedTuple):
    workload: Workload
    manifest: Object
    node: Machine | None
    zeal: float  # no two replicas are equally busy


class Simulation:
    def __init__(self, plan: Plan, teams: dict[str, tuple[str, ...]]) -> None:
        self.world = World(plan.name)
        self._plan = plan
        self._random = random.Random(plan.name)
        self._tick = 0
        self._pods: dict[Workload, list[Member]] = {workload: [] for workload in plan.workloads}
        self._machines: list[Machine] = []
        used = {workload.namespace for workload in plan.workloads}
        for team, names in teams.items():
            self.world.put(*(objects.namespace(name, {"team": team}) for name in names if name in used))
        for pool in plan.pools:
            for sort in pool.nodes:
                self._add_node(pool, sort)
        # Daemons and large pods first, so that small ones do not crowd them out.
        for workload in sorted(plan.workloads, key=lambda w: (w.kind != "DaemonSet", not w.hot, -w.cpu)):
            if workload.kind == "DaemonSet":
                for machine in self._machines:
                    if workload.pool in {"", machine.pool.name}:
                        self._start(workload, machine)
            else:
                for _ in range(workload.replicas):
                    self._start(workload, self._schedule(workload))
        self._first_requests = self._requests_by_namespace()
        self.world.put(*controllers.fixtures(plan))
        self._report()
        self._measure()

    async def live(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self.step()

    def step(self) -> None:
        self._tick += 1
        for workload, members in self._pods.items():
            if workload.kind == "DaemonSet":
                continue
            wanted = self._wanted(workload)
            while len(members) > wanted:
                self._stop(members.pop())
            while len(members) < wanted:
                self._start(workload, self._schedule(workload))
            if workload.kind == "Deployment" and self._random.random() < 0.02:
                self._replace(members, self._random.randrange(wanted))
        self._report()
        self._measure()

    def _requests_by_namespace(self) -> Counter[str]:
        requests: Counter[str] = Counter()
        for workload, members in self._pods.items():
            requests[workload.namespace] += _needs(workload)[0] * len(members)
        return requests

    def _report(self) -> None:
        """What controllers write about the cluster."""
        requests = self._requests_by_namespace()
        for namespace, times in self._plan.quotas.items():
            hard = round(self._first_requests[namespace] * times)
            self.world.put(controllers.quota(namespace, hard, requests[namespace]))
        self.world.put(*(controllers.hpa(each, len(pods)) for each, pods in self._pods.items() if each.surge))
        if any(pool.max_nodes for pool in self._plan.pools):
            self.world.put(controllers.autoscaler_status(self._plan))

    def _replace(self, members: list[Member], index: int) -> None:
        """The new pod stays on the old one's node, or the fleet's story would wash out over the days."""
        old = members[index]
        if old.node and old.node.sort != "c":
            self._stop(old)
            self._start(old.workload, old.node)
            members[index] = members.pop()

    def _wanted(self, workload: Workload) -> int:
        if workload.kind == "CronJob":
            return workload.replicas if self._tick % CRON_TICKS < CRON_TICKS // 2 else 0
        return workload.replicas + round(workload.surge * max(0, self._wave(workload)))

    def _wave(self, workload: Workload) -> float:
        return math.sin(math.tau * self._tick / WAVE_TICKS + len(workload.name))

    def _add_node(self, pool: Pool, sort: str) -> None:
        plan, index = self._plan, len(self._machines)
        octet, suffix = self._random.randrange(10, 250), objects.suffix(f"{pool.name}{index}", 4)
        name = plan.node_name.format(
            pool=pool.name, index=index, octet=octet, suffix=suffix, group=objects.suffix(pool.name, 8)
        )
        cpu, memory = pool.cores * 1000, pool.gibibytes * 1000
        left = [cpu - 70 - 3 * pool.cores, memory - 900 - 40 * pool.gibibytes, pool.gpus, pool.devices]
        labels = {
            "node.kubernetes.io/instance-type": pool.instance_type,
            "topology.kubernetes.io/region": plan.labels["region"],
            "topology.kubernetes.io/zone": plan.zones[index % len(plan.zones)],
            **self._pool_labels(pool),
        }
        node = objects.node(
            name,
            _amounts(cpu, memory, pool.gpus) | {"ephemeral-storage": f"{DISK_MIB}Mi"},
            _amounts(*left[:3]) | {"ephemeral-storage": f"{DISK_MIB * 9 // 10}Mi"},
            labels,
            [{"key": pool.taint, "value": "true", "effect": "NoSchedule"}] if pool.taint else [],
        )
        if sort == "c":
            objects.cordon(node)
        if sort == "x":
            objects.lose_contact(node)
        self.world.put(node)
        if pool.devices:
            self.world.put(controllers.resource_slice(name, pool.devices))
        self._machines.append(Machine(name, pool, sort, left))

    def _pool_labels(self, pool: Pool) -> dict[str, str]:
        return dict(pool.labels) or {self._plan.pool_label: pool.name}

    def _schedule(self, workload: Workload) -> Machine | None:
        # The cordoned node keeps the pods that it had at the start, and gets no more.
        closed = "nxc" if self._tick else "nx"
        fitting = [
            machine
            for machine in self._machines
            if machine.pool.name == workload.pool
            and machine.sort not in closed
            and (machine.sort == "h" or not workload.hot)
            and all(need <= left for need, left in zip(_needs(workload), machine.left, strict=True))
        ]
        taken = [member.node for member in self._pods[workload]]
        if workload.kind == "StatefulSet":
            fitting = [machine for machine in fitting if machine not in taken] or fitting
        weights = [PULL[machine.sort] * machine.left[0] for machine in fitting]
        return self._random.choices(fitting, weights)[0] if fitting else None

    def _start(self, workload: Workload, machine: Machine | None) -> None:
        pod = self._manifest(workload, waiting=machine is None)
        if machine and workload.devices:
            first = machine.pool.devices - machine.left[3]
            self.world.put(controllers.claim_for(pod, machine.name, range(first, first + workload.devices)))
        if machine:
            machine.left = [left - need for left, need in zip(machine.left, _needs(workload), strict=True)]
            objects.run(pod, machine.name)
        else:
            short = GPU if workload.gpus else "cpu"
            objects.refuse(pod, f"0/{len(self._machines)} nodes are available: Insufficient {short}.")
        self.world.put(pod)
        self._pods[workload].append(Member(workload, pod, machine, self._random.uniform(0.85, 1.15)))

    def _stop(self, member: Member) -> None:
        workload, pod, machine, _ = member
        if machine:
            machine.left = [left + need for left, need in zip(machine.left, _needs(workload), strict=True)]
        if machine and workload.kind == "CronJob":
            pod["status"]["phase"] = "Succeeded"
            self.world.put(pod)
        self.world.delete("pods", pod["metadata"]["name"], workload.namespace)

    def _manifest(self, workload: Workload, *, waiting: bool) -> Object:
        kind, owner, labels = workload.kind, workload.name, {"app.kubernetes.io/name": workload.name}
        age = (
            STARTING_SECONDS
            if self._tick
            else self._random.uniform(900, 3000 if waiting else 9 * objects.DAY)
        )
        if kind == "Deployment":
            labels["pod-template-hash"] = objects.suffix(self._plan.name + owner, 10)
            kind, owner = "ReplicaSet", f"{owner}-{labels['pod-template-hash']}"
        elif kind == "CronJob":
            age = min(age, 20)
            kind, owner = "Job", f"{owner}-{int(time.time() - age - 1) // 60}"
        ordinal = len(self._pods[workload])
        tail = ordinal if kind == "StatefulSet" else objects.suffix(str(self._random.random()), 5)
        pod = objects.pod(workload.namespace, f"{owner}-{tail}", [_container(workload)], age)
        pod["spec"] |= self._placement(workload)
        if kind == "Job":
            pod["spec"]["restartPolicy"] = "Never"
        if workload.sidecar:
            proxy = objects.container("envoy", _amounts(SIDECAR_CPU, SIDECAR_MEMORY), _amounts(500, 256))
            pod["spec"]["initContainers"] = [proxy | {"restartPolicy": "Always"}]
        return objects.own(pod, kind, owner, labels)

    def _placement(self, workload: Workload) -> Object:
        if workload.kind == "DaemonSet":
            return {"tolerations": [{"operator": "Exists"}], "priority": 2_000_001_000}
        pool = next(pool for pool in self._plan.pools if pool.name == workload.pool)
        tolerations = [{"key": pool.taint, "operator": "Exists"}] if pool.taint else []
        return {"nodeSelector": self._pool_labels(pool), "tolerations": tolerations}

    def _measure(self) -> None:
        for machine in self._machines:
            system = machine.pool.cores * self._random.uniform(0.015, 0.025)
            machine.readings = [(system, (700 + 15 * machine.pool.gibibytes) * MIB)]
        for workload, members in self._pods.items():
            for _, pod, node, zeal in members:
                if node and node.sort != "x":
                    readings = self._readings(workload, zeal)
                    node.readings += readings.values()
                    self.world.pod_usage[workload.namespace, pod["metadata"]["name"]] = [
                        {"name": name, "usage": objects.usage(*reading)} for name, reading in readings.items()
                    ]
        for machine in self._machines:
            if machine.sort != "x":
                cores, memory = map(sum, zip(*machine.readings, strict=True))
                self.world.node_usage[machine.name] = objects.usage(min(cores, machine.pool.cores), memory)

    def _readings(self, workload: Workload, zeal: float) -> dict[str, tuple[float, float]]:
        """Cores and bytes in use, by container."""
        wave, jitter = self._wave(workload), self._random.uniform
        cpu = (1 + wave * 0.03 if workload.hot else zeal + wave * 0.2) * jitter(0.92, 1.08) / 1000
        memory = (1 + 0.02 * wave + (zeal - 1) / 3) * jitter(0.98, 1.02) * MIB
        readings = {
            workload.name: (
                workload.cpu * workload.cpu_load * cpu,
                workload.memory * workload.memory_load * memory,
            )
        }
        if workload.sidecar:
            readings["envoy"] = (SIDECAR_CPU * workload.cpu_load * cpu / 2, SIDECAR_MEMORY * memory / 2)
        return readings


def _needs(workload: Workload) -> tuple[int, int, int, int]:
    return (
        workload.cpu + SIDECAR_CPU * workload.sidecar,
        workload.memory + SIDECAR_MEMORY * workload.sidecar,
        workload.gpus,
        workload.devices,
    )


def _container(workload: Workload) -> Object:
    cpu_limit, memory_limit = workload.cpu * workload.cpu_limit, workload.memory * workload.memory_limit
    return objects.container(
        workload.name,
        _amounts(workload.cpu, workload.memory, workload.gpus),
        _amounts(int(cpu_limit), int(memory_limit), workload.gpus),
    )


def _amounts(cpu: int, memory: int, gpus: int = 0) -> dict[str, str]:
    """Quantities as the API server normalises them, without zeros."""
    rows = (
        ("cpu", cpu, f"{cpu}m" if cpu % 1000 else str(cpu // 1000)),
        ("memory", memory, f"{memory}Mi" if memory % 1024 else f"{memory // 1024}Gi"),
        (GPU, gpus, str(gpus)),
    )
    return {name: text for name, amount, text in rows if amount}
