"""One whole scrape, and the page that describes it. UPDATE_GOLDEN=1 rewrites the scrape."""

import gzip
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from exporter.metrics import catalogue, own, reference
from exporter.metrics.blocks import Packer, gzipped, inflated, splice
from exporter.metrics.exposition import render_own
from tests.support.manifests import node, pod
from tests.support.offline import NOW, OfflineCluster, changed, node_sample, pod_sample, stamp, text_of
from tests.support.tools import ROOT, tool

GOLDEN = Path(__file__).with_name("golden.prom")
CONFIG = {
    "detail": "container",
    "reclaim": {"warm_up": "0s"},
    "balance": {"max_evictions": {"node": 1, "namespace": 2, "total": 2}},
    "shapes": [{"name": "web", "requests": {"cpu": "1"}}],
}


def fleet_text():
    asks = {"requests": {"cpu": "3", "memory": "1Gi"}, "limits": {"memory": "2Gi"}}
    web = pod("web-1", namespace="shop", node="a", owner=("StatefulSet", "web"), **asks)
    refused = {"type": "PodScheduled", "reason": "Unschedulable", "lastTransitionTime": stamp(NOW - 600)}
    east = OfflineCluster("east", {"env": "prod"}, **CONFIG).report(
        node("a", labels={"karpenter.sh/nodepool": "spot", "topology.kubernetes.io/zone": "z1"}),
        node("b", extra={"nvidia.com/gpu": "2"}),
        web,
        changed(
            pod("train", namespace="ml", requests={"nvidia.com/gpu": "4"}), "status", conditions=[refused]
        ),
        pod_sample("web-1", namespace="shop", app=("400m", "512Mi")),
        node_sample("a", "500m"),
        node_sample("b", "100m"),
    )
    west = OfflineCluster("west", **CONFIG).report(node("a"), web, down=["pod_usage", "node_usage"])
    dark = OfflineCluster("dark", **CONFIG).report(down=["pods", "nodes", "pod_usage", "node_usage"])
    return re.sub(r"(?m)^(kubecap_refresh_duration_seconds\S+) .*", r"\1 0", text_of(dark, east, west))


def test_the_scrape_is_the_golden_one():
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(fleet_text())
    assert fleet_text() == GOLDEN.read_text()


def test_promtool_has_no_complaint():
    state = own.OwnState(
        reload_succeeded=True, discoveries={"a": True}, duplicate_clusters=0, shard=0, total_shards=1
    )
    text = fleet_text().encode() + b"".join(inflated([render_own(state, ())]))
    result = subprocess.run(
        [tool("promtool"), "check", "metrics"], input=text, capture_output=True, check=False
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def test_the_reference_is_current():
    pages = [path.read_text() for path in (ROOT / "docs").glob("*.md")]
    assert pages == list(map(reference.with_tables, pages)), "run `make generate`"
    assert all(f"<!-- generated: {topic} -->" in "".join(pages) for topic in catalogue.TOPICS)


@pytest.mark.parametrize("seed", range(5))
def test_blocks_in_any_order_make_one_gzip_stream(seed):
    rng, packer = random.Random(seed), Packer()
    texts = [[rng.randbytes(40).hex() * rng.choice([0, 1, 9000]) for _ in range(3)] for _ in range(12)]
    chosen = rng.sample([("".join(pieces).encode(), packer.pack(pieces)) for pieces in texts], 9)
    expected = b"".join(text for text, _ in chosen)
    blocks = [splice([block for _, block in chosen[:5]]), *(block for _, block in chosen[5:])]
    assert gzip.decompress(b"".join(gzipped(blocks))) == expected
    assert b"".join(inflated(blocks)) == expected
