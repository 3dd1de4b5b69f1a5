"""Manifests in, scrape out, with no server or clock in between."""

import json
from datetime import UTC, datetime

from exporter.capacity.assessment import NO_HISTORY
from exporter.config.documents import convert
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.fleet.report import make_report
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.metrics.blocks import inflated
from exporter.metrics.exposition import assemble
from exporter.model.health import SourceStatus
from exporter.model.snapshot import Outcome, snapshot_of
from tests.support.scrape import Scrape

NOW = 1_800_000_000  # a whole number of five-minute windows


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
        self._history, self._rendered = NO_HISTORY, {}

    def configure(self, **config):
        self.settings = convert(config, Settings, "test")

    def report(self, *manifests, now=NOW, down=()):
        scope = self._cluster.scope(self.settings)
        read = [each for each in scope.followed() if each.kind.source not in down]
        snapshot = snapshot_of(now, [_outcome(each, manifests, now) for each in read])
        statuses = {
            each.kind.source: SourceStatus(up=each in read, last_success=now)
            for each in scope.followed()
            if not each.optional
        }
        report = make_report(self._cluster, snapshot, statuses, scope, self._history, earlier=self._rendered)
        self._history, self._rendered = report.assessment.history, report.rendered
        return report

    def scrape(self, *manifests, **options):
        return Scrape(text_of(self.report(*manifests, **options)))


def _outcome(request, manifests, now):
    store = request.kind.new_store()
    for manifest in manifests:
        if manifest["kind"] == request.kind.name:
            request.kind.put(store, json.dumps({"timestamp": stamp(now)} | manifest).encode())
    return Outcome(request.kind.source, "", store)


def text_of(*reports):
    return b"".join(inflated([assemble([report.rendered for report in reports])])).decode()


def scrape_of(*manifests, down=(), **config):
    return OfflineCluster(**config).scrape(*manifests, down=down)
