"""The fleet metrics API, asked directly. tests/e2e has it behind a real API server."""

import asyncio
import socket
import sys
import time
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from exporter.capacity.assessment import assess
from exporter.config.settings import Settings
from exporter.demo import objects
from exporter.errors import InputError
from exporter.model.records import Node
from exporter.model.samples import Sample, Samples
from exporter.model.selectors import parse_selector
from exporter.model.snapshot import Snapshot
from exporter.web.metrics_api.search import Query, batches
from exporter.web.server import make_auth
from tests.support.control_plane import write_kubeconfig
from tests.support.kubecap import Kubecap
from tests.support.simulator import refuse, rewritten
from tests.support.waiting import eventually
from tests.web.site import TLS, checking_clients, hashed, login
from tests.web.worlds import GI, add_node, add_pod, small_world

ON = "--web.enable-metrics-api"
API = "/apis/metrics.k8s.io/v1beta1"
SOURCE = "resource.karmada.io/query-from-cluster"


def listed(exporter, path, **query):
    items = exporter.get(f"{API}/{path}?{urlencode(query)}").json()["items"]
    return sorted(f"{each['metadata']['annotations'][SOURCE]}/{each['metadata']['name']}" for each in items)


@pytest.fixture
def two(fleet, serve):
    east, west = small_world("east"), small_world("west")
    add_node(east, "gpu", used=(0.25, GI), labels={"gpus": "8"})
    add_node(east, "unsampled", used=None)
    add_pod(east, "db", namespace="bank", used=(0.5, 3 * GI), labels={"app": "db", "tier": "2"})
    add_pod(west, "cache", labels={"app": "cache"})
    add_pod(west, "unsampled", used=None)
    simulators, config = fleet(east, west)
    exporter = serve(ON, config=config)
    eventually(lambda: (len(listed(exporter, "pods")), len(listed(exporter, "nodes"))), equals=(4, 3))
    return exporter, simulators


def test_lists_follow_the_namespace_and_every_kind_of_selector(two):
    exporter, _ = two
    assert listed(exporter, "nodes") == ["east/gpu", "east/n1", "west/n1"]
    assert listed(exporter, "nodes", labelSelector="gpus>4") == ["east/gpu"]
    assert listed(exporter, "namespaces/shop/pods") == ["east/web-0", "west/cache-0", "west/web-0"]
    assert listed(exporter, "namespaces/none/pods") == []
    for selector, expected in {
        "app=web": ["east/web-0", "west/web-0"],
        "app!=web,!tier": ["west/cache-0"],
        "app in (db, cache)": ["east/db-0", "west/cache-0"],
        "app notin (web),tier": ["east/db-0"],
    }.items():
        assert listed(exporter, "pods", labelSelector=selector) == expected
    assert listed(exporter, "pods", fieldSelector="metadata.namespace!=shop") == ["east/db-0"]
    assert listed(exporter, "nodes", fieldSelector="metadata.name=gpu") == ["east/gpu"]
    assert "Warning" not in exporter.get(f"{API}/pods").headers


def test_one_name_gives_its_sample_its_labels_and_its_cluster(two):
    exporter, _ = two
    pod = exporter.get(f"{API}/namespaces/bank/pods/db-0").json()
    assert (pod["kind"], pod["apiVersion"]) == ("PodMetrics", "metrics.k8s.io/v1beta1")
    assert pod["metadata"]["labels"] == {"app": "db", "tier": "2"}
    assert pod["metadata"]["annotations"] == {SOURCE: "east", "kubecap/relayed": "true"}
    assert pod["containers"] == [{"name": "app", "usage": {"cpu": "500000000n", "memory": "3145728Ki"}}]
    assert pod["window"] != "0s"
    assert exporter.get(f"{API}/nodes/gpu").json()["usage"] == {"cpu": "250000000n", "memory": "1048576Ki"}


def test_what_cannot_be_answered_is_a_kubernetes_status(two):
    exporter, _ = two
    for method, path, code, words in [
        ("GET", "nodes/n1", 409, '"n1" is in several clusters: east, west'),
        ("GET", "namespaces/shop/pods/web-0", 409, "east, west"),
        ("GET", "namespaces/bank/pods/web-0", 404, 'pods.metrics.k8s.io "web-0" not found'),
        ("GET", "nodes/unsampled", 404, "not found"),
        ("GET", "namespaces/shop/nodes", 404, "serves only"),
        ("GET", "pods?labelSelector=a+in+b", 400, "cannot read the label selector"),
        ("GET", "pods?labelSelector=" + ",".join("a" * 65), 400, "limit of 64 terms"),
        ("GET", "pods?fieldSelector=spec.nodeName=n1", 400, "metadata.name"),
        ("GET", "pods?watch=true", 405, "no watch"),
        ("DELETE", "nodes/gpu", 405, "only be read"),
    ]:
        response = exporter.get(f"{API}/{path}", method=method)
        status = response.json()
        assert (response.status, status["kind"], status["code"]) == (code, "Status", code), path
        assert words in status["message"]


def test_a_failing_member_is_left_out_and_named_until_it_is_back(two):
    exporter, simulators = two
    simulators["west"].inject(refuse(503), "pod_usage")
    eventually(lambda: listed(exporter, "pods"), equals=["east/db-0", "east/web-0"])
    warning = '299 - "the pods of these clusters are missing: west"'
    assert exporter.get(f"{API}/pods").headers["Warning"] == warning
    assert exporter.get(f"{API}/namespaces/shop/pods/cache-0").headers["Warning"] == warning
    assert "Warning" not in exporter.get(f"{API}/nodes").headers
    simulators["west"].heal()
    eventually(lambda: "Warning" not in exporter.get(f"{API}/pods").headers)
    assert len(listed(exporter, "pods")) == 4


def test_a_member_that_is_read_in_part_is_named_beyond_its_namespaces(fleet, serve):
    _, config = fleet(small_world("a"))
    config["clusters"][0]["namespaces"] = ["shop"]
    exporter = serve(ON, config=config)
    eventually(lambda: listed(exporter, "pods"), equals=["a/web-0"])
    assert "Warning" not in exporter.get(f"{API}/namespaces/shop/pods").headers
    for path in ("pods", "namespaces/bank/pods", "namespaces/bank/pods/db-0"):
        warning = exporter.get(f"{API}/{path}").headers["Warning"]
        assert warning == '299 - "only some namespaces of these clusters are read: a"'


def test_a_namespace_that_cannot_be_read_is_left_out_alone(fleet, serve):
    def not_bank(request, handler):
        return refuse(403)(request, handler) if "/bank/" in request.path else handler(request)

    add_pod(world := small_world("a"), "db", namespace="bank")
    simulators, config = fleet(world)
    config["clusters"][0]["namespaces"] = ["shop", "bank"]
    exporter = serve(ON, config=config)
    eventually(lambda: listed(exporter, "pods"), equals=["a/db-0", "a/web-0"])
    simulators["a"].break_(not_bank)
    eventually(lambda: listed(exporter, "pods"), equals=["a/web-0"])
    assert "Warning" not in exporter.get(f"{API}/namespaces/shop/pods").headers
    assert "only some namespaces" in exporter.get(f"{API}/namespaces/bank/pods").headers["Warning"]


def test_a_hub_that_has_not_answered_yet_is_warned_of(serve, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = f"http://127.0.0.1:{silent.getsockname()[1]}"
        hub = write_kubeconfig(tmp_path / "hub", hub=({"server": server}, {}))
        exporter = serve(ON, config={"clusters": [{"from": "karmada", "kubeconfig": str(hub)}]})
        assert "clusters may be missing" in exporter.get(f"{API}/pods").headers["Warning"]


def test_a_members_name_cannot_break_out_of_the_warning(fleet, serve):
    simulators, config = fleet(small_world("a"))
    simulators["a"].stop()
    config["clusters"][0]["rename"] = {"a": 'é"\\'}
    warning = serve(ON, config=config).get(f"{API}/nodes").headers["Warning"]
    assert warning == r'299 - "the nodes of these clusters are missing: \\xe9\"\\\\"'


def test_old_samples_are_not_served_and_a_bad_window_is_not_passed_on(fleet, serve):
    def edit(reply):
        for item in reply["items"]:
            item["window"] = "soon"
            if item["metadata"]["name"] in {"old", "old-0"}:
                item["timestamp"] = objects.timestamp(seconds_ago=301)

    world = small_world("a")
    add_node(world, "old")
    add_pod(world, "old")
    simulators, config = fleet(world)
    for source in ("pod_usage", "node_usage"):
        simulators["a"].inject(rewritten(edit), source)
    exporter = serve(ON, config=config)
    eventually(lambda: listed(exporter, "pods") + listed(exporter, "nodes"), equals=["a/web-0", "a/n1"])
    assert exporter.get(f"{API}/nodes/n1").json()["window"] == "0s"


def report_of(sample_ages, refreshed_ago=0):
    """A node for each age, as of the refresh, in a cluster whose clock is far from ours."""
    now = 1_000_000
    samples = Samples()
    for number, age in enumerate(sample_ages):
        samples.put(f"n{number}", Sample(now - age, 1, 1, [("", 1, 1)], ""))
    nodes = [Node(name, "", {}, {}, {}) for name in samples]
    snapshot = Snapshot(now, frozenset({"nodes", "node_usage"}), {"node_usage": samples}, nodes)
    return SimpleNamespace(
        cluster=SimpleNamespace(name="a"),
        assessment=assess(snapshot, Settings()),
        made_at=time.time() - refreshed_ago,
    )


async def test_a_sample_goes_on_ageing_between_refreshes():
    report = report_of([0, 250], refreshed_ago=100)
    found = batches([report], Query("nodes", "", "", (), ()), Settings())
    assert [each.name async for batch in found for each in batch] == ["n0"]


async def test_other_work_goes_on_during_a_long_search_that_finds_nothing():
    report = report_of([0] * 5000)
    query = Query("nodes", "", "", parse_selector("none"), ())
    search = asyncio.ensure_future(anext(batches([report], query, Settings()), None))
    turns = 0
    while not search.done():
        await asyncio.sleep(0)
        turns += 1
    assert search.result() is None
    assert turns >= 20


def test_only_an_allowed_certificate_signs_in_and_it_needs_no_password(site, serve):
    tls = checking_clients("VerifyClientCertIfGiven", ["front-proxy-client"])
    exporter = serve("--demo", ON, site.write(tls, {"alice": hashed()}))
    api_server = site.api_server("front-proxy-client")
    assert exporter.get(f"{API}/pods", tls=api_server).status == 200
    assert exporter.get("/metrics", tls=api_server).status == 403
    assert exporter.get(f"{API}/pods", tls=site.api_server("other")).status == 403
    assert exporter.get(f"{API}/pods", tls=site.client(), headers=login()).status == 403


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "192.0.2.1", "localhost.example"])
def test_beyond_loopback_it_needs_a_client_ca_and_allowed_names(site, host):
    with pytest.raises(InputError, match="client_ca_file and client_allowed_sans"):
        make_auth(None, host, metrics_api=True)
    for tls in (TLS, checking_clients()):
        site.write(tls, {"alice": hashed()})
        with pytest.raises(InputError, match="client_ca_file and client_allowed_sans"):
            make_auth(site.file, host, metrics_api=True)
    site.write(checking_clients(names=["proxy"]))
    assert make_auth(site.file, host, metrics_api=True).tls


def test_a_shard_refuses_to_speak_for_the_fleet(kubecap):
    result = kubecap(
        "serve", "--demo", "--web.listen-address=127.0.0.1:0", ON, "--shard=0", "--total-shards=2"
    )
    assert result.returncode == 2
    assert "needs the whole fleet" in result.stderr


def test_what_is_off_or_unused_is_not_even_imported(tmp_path):
    with Kubecap(tmp_path, "--demo", command=(sys.executable, "-Ximporttime", "-m", "exporter")) as exporter:
        exporter.scrape()
        assert "exporter.web.scrape" in exporter.log
        assert [name for name in ("web.metrics_api", "bcrypt", "jinja2") if name in exporter.log] == []
        assert exporter.get(API).status == 404
