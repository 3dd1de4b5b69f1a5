"""The real cluster: filled once and kept in .bench/, with usage that moves and pods that churn."""

import fcntl
import hashlib
import itertools
import json
import random
import shutil
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from exporter.demo.objects import timestamp
from tests.bench import peer_extras, peer_objects
from tests.bench.measuring import say
from tests.support.autoscaling import NODEPOOL_DEFINITION
from tests.support.control_plane import ControlPlane
from tests.support.metrics_api import MetricsApi
from tests.support.tools import ROOT
from tests.support.waiting import eventually

_USAGE_VARIANTS = 7
_CHURN_LABEL = "benchmark/churn"
_CHURN_LIFETIME = 200  # in births; 20 s at 50 changes a second


class MovingUsage(MetricsApi):
    """Has new samples every `resolution` seconds, made ahead to take little CPU from those measured."""

    def __init__(self, nodes, replicas, tls):
        super().__init__(tls)
        rng = random.Random(2)
        bodies = {"pods": [], "nodes": []}
        for _ in range(_USAGE_VARIANTS):
            self._sample(nodes, replicas, rng)
            for resource, made in bodies.items():
                made.append(super().listing(resource))
        self._bodies, self.resolution = bodies, 15

    def stamp(self):
        return timestamp(seconds_ago=time.time() % self.resolution)

    def listing(self, resource, namespace=None, selector=""):
        if namespace or selector:
            return super().listing(resource, namespace, selector)
        return self._bodies[resource][int(time.time() // self.resolution) % _USAGE_VARIANTS]

    def _sample(self, nodes, replicas, rng):
        totals = {peer_objects.node_name(number): [200_000_000, 2**20] for number in range(nodes)}
        for replica in replicas:
            containers = {}
            for name, (millicores, mebibytes) in replica.workload.containers.items():
                nanocores = int(millicores * 1e6 * rng.uniform(0.05, 0.9))
                kibibytes = int(mebibytes * 1024 * rng.uniform(0.4, 0.8))
                containers[name] = f"{nanocores}n", f"{kibibytes}Ki"
                totals[replica.node][0] += nanocores
                totals[replica.node][1] += kibibytes
            self.set_pod(
                replica.name, namespace=replica.workload.namespace, labels=replica.labels, **containers
            )
        for name, (nanocores, kibibytes) in totals.items():
            self.set_node(name, f"{nanocores}n", f"{kibibytes}Ki")


@contextmanager
def filled_cluster(nodes, replicas):
    folder = ROOT / ".bench" / f"{nodes}-nodes-{len(replicas)}-pods"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"Another benchmark is using {folder}.")
        receipt, recipe = folder / "filled", _fingerprint(replicas)
        reusable = receipt.exists() and receipt.read_text() == recipe
        if not reusable:
            receipt.unlink(missing_ok=True)
            shutil.rmtree(folder / "etcd", ignore_errors=True)
        say("Starting the control plane")
        with ControlPlane(folder, partial(MovingUsage, nodes, replicas)) as plane:
            if not reusable:
                _fill(plane, nodes, replicas)
                receipt.write_text(recipe)
            _delete_churned_pods(plane)
            for manifest in peer_extras.renewed(nodes, replicas):
                _put(plane, manifest)
            yield plane


def pod_sizes(plane, replicas):
    """The least, median and greatest bytes of JSON, in a sample of the pods."""
    paths = (
        f"/api/v1/namespaces/{replica.workload.namespace}/pods/{replica.name}"
        for replica in replicas[:: max(1, len(replicas) // 100)]
    )
    sizes = [len(plane.request("GET", path).body) for path in paths]
    return min(sizes), statistics.median(sizes), max(sizes)


def _fingerprint(replicas):
    sample = [peer_objects.node(0), *map(peer_objects.pod, replicas[::97]), *peer_extras.lasting(1, replicas)]
    return hashlib.sha256(json.dumps(sample).encode()).hexdigest()


def _fill(plane, nodes, replicas):
    say("Filling the cluster, which later runs will reuse")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(plane.create, map(peer_objects.node, range(nodes))))
        created = pool.map(lambda replica: plane.create(peer_objects.pod(replica)), replicas)
        for count, _ in enumerate(created, 1):
            if count % 5000 == 0:
                say(f"{count:,} pods")
        plane.create(NODEPOOL_DEFINITION)
        eventually(lambda: plane.get("/apis/karpenter.sh/v1/nodepools"))
        list(pool.map(partial(_put, plane), peer_extras.lasting(nodes, replicas)))


def _put(plane, manifest):
    status = manifest.pop("status", None)
    plane.apply(manifest)
    if status and manifest["kind"] != "NodePool":
        plane.patch(manifest, {"status": status}, "status")


def _delete_churned_pods(plane):
    churned = plane.get(f"/api/v1/pods?labelSelector={_CHURN_LABEL}&resourceVersion=0")["items"]
    plane.delete(*(pod | {"apiVersion": "v1", "kind": "Pod"} for pod in churned))


def _changes(plane, replicas):
    """One write to a step. Of five: a birth, its start, a death, an old pod turning unready, then ready."""
    rng = random.Random(3)
    living = []
    for number in itertools.count(0x10000):
        sibling = rng.choice(replicas)
        born = peer_objects.pod(sibling._replace(number=number))
        born["metadata"]["labels"][_CHURN_LABEL] = "true"
        status = born.pop("status")
        yield plane.create(born)
        yield plane.patch(born, {"status": status}, "status")
        living.append(born)
        if len(living) > _CHURN_LIFETIME:
            yield plane.delete(living.pop(0))
        for ready in ("False", "True"):
            condition = {"type": "Ready", "status": ready}
            yield plane.patch(peer_objects.pod(sibling), {"status": {"conditions": [condition]}}, "status")


@contextmanager
def churn(plane, replicas, per_second):
    """Changes pods while inside `with`, and says how fast that really went."""
    over = threading.Event()

    def write():
        started = time.monotonic()
        for count, _ in enumerate(_changes(plane, replicas), 1):
            if over.wait(started + count / per_second - time.monotonic()):
                break
        return count / (time.monotonic() - started)

    with ThreadPoolExecutor(1) as pool:
        rate = pool.submit(write)
        try:
            yield rate
        finally:
            over.set()
    _delete_churned_pods(plane)
