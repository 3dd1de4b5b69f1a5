"""Seeded changes and faults, mixed. Afterwards the figures are those of an exporter that saw none of it."""

import random

import pytest

from exporter.demo import objects
from exporter.demo.world import World
from tests.support.simulator import answer, error_event, hang, refuse, reset, running_pod, stream, with_query
from tests.support.waiting import eventually

ROUNDS, CHANGES_PER_ROUND = 12, 25
NAMESPACES = ("alpha", "beta", "gamma", "delta")
NODES = [f"node-{index}" for index in range(12)]
# Pods that never change hold these, and lie on every page. A partial list would show in their sum.
ANCHOR, ANCHORS = "example.com/anchor", 40
EXPORTER_ITSELF = ("process_", "python_", "kubecap_source_", "kubecap_refresh_")

ANY_CALL = [
    refuse(410),
    refuse(429),
    refuse(500),
    answer(503, b"unavailable"),
    answer(502, b"<html>Bad Gateway</html>", "text/html"),
    answer(200, b"<html>Sign in</html>", "text/html"),
    stream(b'{"items":[{"metadata":', then="cut"),
    reset,
]
FAULTS = {
    "watch": [*ANY_CALL, error_event(410), error_event(500), error_event(504), stream()],
    "continue": [*ANY_CALL, hang, stream(b'{"items":[', then="silence")],
}


class Chaos:
    def __init__(self, seed, token_file):
        self.random, self.world = random.Random(seed), World("east")
        self.token_file, self.token = token_file, "token-0"
        self.issue_token()
        self.world.put(*(self._node(name) for name in NODES))
        for index in range(ANCHORS):
            anchor = running_pod(
                f"pod-{index}-anchor", namespace=NAMESPACES[index % 4], node=NODES[index % 12]
            )
            anchor["spec"]["containers"][0]["resources"]["requests"][ANCHOR] = "1"
            self.world.put(anchor)

    def issue_token(self):
        draft = self.token_file.with_suffix(".new")
        draft.write_text(self.token)
        draft.replace(self.token_file)

    async def gate(self, request, handler):
        """Checks the token, and keeps pages short."""
        signed_in = request.headers.get("Authorization") == f"Bearer {self.token}"
        return await (with_query(limit=7) if signed_in else refuse(401))(request, handler)

    def change(self):
        choose = self.random.choice
        namespace, name = choose(NAMESPACES), f"pod-{self.random.randrange(ANCHORS)}"
        pod = running_pod(name, choose(["100m", "250m", "2"]), namespace=namespace, node=choose(NODES))
        objects.own(pod, "StatefulSet", choose(["web", "queue", "cache"]))
        # The same for every pod at all times, so that peaks do not depend on history.
        self.world.pod_usage[namespace, name] = [{"name": "app", "usage": objects.usage(0.05, 2**24)}]
        match choose(["put", "put", "put", "delete", "finish", "unbind", "node"]):
            case "delete":
                self.world.delete("pods", name, namespace)
            case "finish":
                self.world.put(pod | {"status": {"phase": choose(["Succeeded", "Failed"])}})
            case "unbind":
                self.world.put(objects.pod(namespace, name, pod["spec"]["containers"]))
            case "node":
                self.world.put(self._node(choose(NODES)))
            case _:
                self.world.put(pod)

    def strike(self, cluster):
        """Starts a fault, and returns the test of whether the exporter has met it."""
        source, verb = self.random.choice(["pods", "pods", "nodes"]), self.random.choice(list(FAULTS))
        if self.random.random() < 0.15:
            self.token = f"token-{self.world.version}"
            before = len(cluster.calls(source))
            cluster.cut()
            return lambda: len(cluster.calls(source)) > before
        fault, times = self.random.choice(FAULTS[verb]), self.random.randint(1, 2)
        rule = cluster.break_(fault, source, verb, times)

        def met():
            if verb == "continue" and rule.hits < times and cluster.watching(source):
                self.world.compact()
            return rule.hits == times

        return met

    def _node(self, name):
        node = objects.node(name, {"cpu": self.random.choice(["32", "64"]), "memory": "64Gi", ANCHOR: "10"})
        if self.random.random() < 0.2:
            objects.cordon(node)
        self.world.node_usage[name] = objects.usage(3, 2**32)
        return node


def assert_whole(scrape):
    anchors = scrape.samples("kubecap_namespace_requests", resource=ANCHOR)
    assert sum(sample.value for sample in anchors) in {0, ANCHORS}
    assert scrape.value("kubecap_cluster_capacity", resource=ANCHOR) in {None, 10 * len(NODES)}


def figures(exporter):
    lines = exporter.get("/metrics").text.splitlines()
    return {line for line in lines if not line.startswith(("#", *EXPORTER_ITSELF))}


@pytest.mark.parametrize("seed", [1, 2])
def test_after_chaos_the_figures_equal_a_fresh_exporters(simulate, follow, tmp_path, seed):
    chaos = Chaos(seed, tmp_path / "token")
    cluster = simulate(chaos.world)
    cluster.inject(chaos.gate)
    options = {"user": {"tokenFile": str(chaos.token_file)}, "detail": "pod"}
    exporter = follow(cluster, **options)
    exporter.shows("kubecap_cluster_up", 1)

    scrapes = []
    for _ in range(ROUNDS):
        met = chaos.strike(cluster)
        for _ in range(CHANGES_PER_ROUND):
            chaos.change()
        eventually(lambda met=met: scrapes.append(exporter.scrape()) or met())
        chaos.issue_token()
        while scrapes:
            assert_whole(scrapes.pop())
    assert len(exporter.errors() | exporter.errors("nodes")) >= 3

    fresh = follow(cluster, **options)
    eventually(lambda: "kubecap_cluster_reclaimable" in fresh.scrape().names)
    expected = figures(fresh)
    assert len(expected) > 500
    eventually(lambda: figures(exporter) ^ expected, equals=set())
