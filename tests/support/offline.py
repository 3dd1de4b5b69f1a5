"""Manifests in, scrape out, with no server or clock in between."""

import json
from datetime import UTC, datetime

from exporter.capacity.assessment import NO_HISTORY
from exporter.config.documents import convert
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.fleet.report import make_report
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.kinds.table import Scope, snapshot_of
from exporter.metrics.blocks import inflated
from exporter.metrics.exposition import assemble
from exporter.model.health import SourceStatus
from tests.support.scrape import Scrape

NOW = 1_800_000_000  # a whole number of five-minute windows
_SOURCES = {
    "Pod": "pods",
    "Node": "nodes",
    "Namespace": "namespaces",
    "PodMetrics": "pod_usage",
    "NodeMetrics": "node_usage",
}


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def pod_sample(name, *, namespace="default", at=None, **containers):
    """Each keyword is a container with its (cpu, memory). Without `at` it is as new as the refresh."""
    return {
        "kind": "PodMetrics",
        "metadata": {"name": name, "namespace": namespace},
        "containers": [{"name": n, "usage": {"cpu": c, "memory": m}} for n, (c, m) in containers.items()],
    } | ({"timestamp": stamp(at)} if at else {})


def node_sample(name, cpu, memory="1Gi", *, at=None):
    usage = {"kind": "NodeMetrics", "metadata": {"name": name}, "usage": {"cpu": cpu, "memory": memory}}
    return usage | ({"timestamp": stamp(at)} if at else {})


def changed(manifest, section, **fields):
    return manifest | {section: manifest.get(section, {}) | fields}


class OfflineCluster:
    """Remembers peaks from one refresh to the next, as a collector does."""

    def __init__(self, name="c", labels=None, **config):
        self.configure(**config)
        self._cluster = Cluster(name, ClusterConfig(), "test", labels or {})
        self._history = NO_HISTORY

    def configure(self, **config):
        self.settings = convert(config, Settings, "test")

    def report(self, *manifests, now=NOW, down=()):
        listables = dict(Scope.of(self.settings, ()).listables())
        stores = {source: {} for source in listables if source not in down}
        for manifest in manifests:
            if (source := _SOURCES[manifest["kind"]]) in stores:
                listables[source].put_all(
                    stores[source], [json.dumps({"timestamp": stamp(now)} | manifest).encode()]
                )
        statuses = {source: SourceStatus(up=source in stores, last_success=now) for source in listables}
        snapshot = snapshot_of(now, stores.items())
        report = make_report(self._cluster, snapshot, statuses, self.settings, self._history)
        self._history = report.assessment.history
        return report

    def scrape(self, *manifests, **options):
        return Scrape(text_of(self.report(*manifests, **options)))


def text_of(*reports):
    return b"".join(inflated([assemble([report.rendered for report in reports])])).decode()


def scrape_of(*manifests, down=(), **config):
    return OfflineCluster(**config).scrape(*manifests, down=down)
