"""What a real scheduler and controller-manager make of many scenarios at once."""

import http.client
import json
import re
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from tests.placement.features import SCENARIO
from tests.placement.scenarios import SHARED
from tests.support.admin import collection_of, path_of
from tests.support.control_plane import ControllerManager, ControlPlane, Scheduler
from tests.support.waiting import eventually

CONTROLLERS = [
    f"{name}-controller"
    for name in (
        *("deployment", "replicaset", "statefulset", "daemonset", "job", "resourcequota", "resourceclaim"),
        "horizontal-pod-autoscaler",
    )
]
_KINDS = {
    "v1": (
        "Namespace",
        "Node",
        "Pod",
        "ResourceQuota",
        "LimitRange",
        "PersistentVolumeClaim",
        "PersistentVolume",
    ),
    "resource.k8s.io/v1": ("ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"),
}
_WORKLOADS = {"apps/v1": ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "batch/v1": ("Job",)}
_FIRST = ("Namespace", "Node", "Pod")
"""Tenants come before the quotas and LimitRanges that might refuse them."""


class Pods(NamedTuple):
    """Of one workload."""

    wanted: int
    made: int
    bound: int


class Oracle:
    def __init__(self, plane):
        self.plane, self._connections = plane, threading.local()

    def send(self, method, path, body=None):
        """The status and the answer. Each thread keeps its connection, as handshakes would cost the most."""
        if not hasattr(self._connections, "one"):
            self._connections.one = http.client.HTTPSConnection(
                "127.0.0.1", self.plane.port, context=self.plane.tls
            )
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.plane.admin_token}", "Content-Type": kind}
        try:
            self._connections.one.request(method, path, body and json.dumps(body), headers)
            response = self._connections.one.getresponse()
            return response.status, json.loads(response.read())
        except OSError:
            del self._connections.one
            raise

    def create(self, *batches):
        """Each batch in order, and the batches side by side. An object that exists is updated."""

        def one(batch):
            for each in sorted(batch, key=lambda each: each["kind"] not in _FIRST):
                status, answer = self.send("POST", collection_of(each), each)
                if status == 409:
                    status, answer = self.send("PATCH", path_of(each), each)
                assert status < 300, (each, answer)

        self.each(one, batches)

    def delete(self, objects):
        self.each(lambda each: self.send("DELETE", f"{path_of(each)}?gracePeriodSeconds=0"), objects)

    def each(self, work, items):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(work, items))

    def listed(self, kinds):
        return [
            item | {"apiVersion": version, "kind": kind}
            for version, names in kinds.items()
            for kind in names
            for item in self.plane.get(collection_of({"apiVersion": version, "kind": kind}))["items"]
        ]

    def objects(self):
        """By scenario, all that kubecap reads of it."""
        found = defaultdict(lambda: list(SHARED))
        for each in self.listed(_KINDS):
            each["metadata"].pop("managedFields", None)
            if scenario := re.match(r"s\d+", each["metadata"].get("namespace") or each["metadata"]["name"]):
                found[scenario[0]].append(each)
        return found

    def settle(self, desired=None):
        """Runs schedulers until the controllers are done and a new one finds nothing to bind.

        Gives the pods by namespace and workload. `desired` has the replicas that HPAs are to set.
        """
        before = None
        while True:
            with scheduler_of(self.plane) as scheduler:
                pods = scheduler.wait_until(lambda: self._at_rest(scheduler, desired or {}), timeout=300)
            if pods == before:
                return pods
            before = pods

    def _at_rest(self, scheduler, desired):
        queues = dict(
            re.findall(r'scheduler_pending_pods\{queue="(\w+)"\} (\d+)', scheduler.get("/metrics").text)
        )
        assert scheduler.get("/readyz").status == 200
        assert queues.get("active", "0") == queues.get("backoff", "0") == "0"
        workloads = [each for each in self.listed(_WORKLOADS) if not each["metadata"].get("ownerReferences")]
        pods = [
            each for each in self.listed({"v1": ["Pod"]}) if SCENARIO in each["spec"].get("nodeSelector", {})
        ]
        # The scheduler holds a pod back as gated while its ResourceClaim is yet to be made.
        assert int(queues.get("unschedulable", 0)) == sum("nodeName" not in pod["spec"] for pod in pods), (
            queues
        )
        alike = defaultdict(list)
        for pod in pods:
            alike[pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]].append(pod)
        found = defaultdict(dict)
        for each in workloads:
            key = each["metadata"]["namespace"], each["metadata"]["name"]
            found[key[0]][key[1]] = self._pods_of(each, alike[key], desired.get(key))
        return found

    def _pods_of(self, workload, pods, desired):
        spec, status = workload["spec"], workload["status"]
        wanted = spec.get("replicas", spec.get("parallelism", status.get("desiredNumberScheduled")))
        assert desired in (None, wanted), workload["metadata"]
        assert (
            workload["kind"] != "DaemonSet" or status.get("observedGeneration") or self._is_refused(workload)
        )
        images = Counter(pod["spec"]["containers"][0]["image"] for pod in pods)
        assert images.keys() <= {spec["template"]["spec"]["containers"][0]["image"]}, workload["metadata"]
        if workload["kind"] == "DaemonSet" and not status.get("observedGeneration"):
            wanted = len(pods) + 1
        assert len(pods) == wanted or (len(pods) < wanted and self._is_refused(workload)), workload[
            "metadata"
        ]
        return Pods(wanted, len(pods), sum("nodeName" in pod["spec"] for pod in pods))

    def _is_refused(self, workload):
        template = workload["spec"]["template"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": template["spec"]}
        path = f"/api/v1/namespaces/{workload['metadata']['namespace']}/pods?dryRun=All"
        return self.send("POST", path, pod)[0] in (403, 422)

    def wait_for_quotas(self):
        eventually(lambda: all("used" in each["status"] for each in self.listed({"v1": ["ResourceQuota"]})))


def scheduler_of(plane):
    """With the default filters and scores. No pod here could preempt, and looking for victims is slow."""
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 5000, "burst": 5000},
        "podMaxBackoffSeconds": 1,
        "profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "DefaultPreemption"}]}}}],
    }
    (plane.folder / "scheduler.json").write_text(json.dumps(config))
    return Scheduler(
        plane, {"config": "scheduler.json", "authorization-always-allow-paths": "/metrics,/readyz"}
    )


@contextmanager
def oracle(folder):
    quick = {"enable-priority-and-fairness": "false"}
    hpas = {"horizontal-pod-autoscaler-sync-period": "3s"}
    with (
        ControlPlane(folder, usage=None, options=quick) as plane,
        ControllerManager(plane, CONTROLLERS, hpas),
    ):
        made = Oracle(plane)
        made.create(SHARED)
        yield made
