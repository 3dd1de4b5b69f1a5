"""/api/v1, and the commands' --server."""

import json
import random

import msgspec
import pytest

from exporter.config.settings import Settings
from exporter.files.manifests import read_manifest
from exporter.queries.allocations import Allocations
from exporter.queries.explore import Explore
from exporter.queries.outage import SimulateOutage
from exporter.queries.pending import Pending
from exporter.queries.remote import Refusal
from exporter.queries.top import TopNodes, TopPods
from exporter.web.answering import Exposure
from exporter.web.api.encoding import in_pieces
from exporter.web.auth import WebAuth
from tests.cli.output import stdout
from tests.support.manifests import container
from tests.support.simulator import refuse
from tests.support.waiting import eventually
from tests.web.site import PASSWORD, TLS, checking_clients, hashed
from tests.web.worlds import add_node, add_pod, small_world

COMMANDS = [
    ("top", "node"),
    ("top", "pod", "-A", "--containers", "--sum", "--sort-by=cpu"),
    ("top", "pod", "-n", "shop", "-l", "app=web", "-C", "w*"),
    ("allocations", "-u", "--reclaimable"),
    ("allocations", "-g", "pool,namespace,label:app", "-r", "cpu", "-s", "name"),
    ("cost", "-g", "cluster,label:app"),
    ("fit", "--cpu=1", "--replicas=3", "-n", "shop"),
    ("simulate", "consolidation"),
]


@pytest.fixture
def two(fleet):
    east, west = small_world("east"), small_world("west")
    add_node(west, "n2", cpu="3")
    add_pod(west, "db", namespace="data", node="n2", cpu="1500m")
    simulators, config = fleet(east, west)
    return simulators, config | {"export_labels": {"pods": ["app"]}, "prices": {"rates": {"cpu": 1}}}


def await_all(*exporters):
    for exporter in exporters:
        eventually(lambda exporter=exporter: exporter.get("/readyz").status, equals=200)
        for target in exporter.get("/targets").json():
            exporter.shows(
                "kubecap_source_up",
                1,
                source="poddisruptionbudgets",
                cluster=target["labels"]["cluster"],
            )


def test_a_server_and_its_shards_answer_as_the_clusters_would(two, serve, kubecap):
    whole = serve(config=two[1])
    shards = [serve("--total-shards=3", f"--shard={number}", config=two[1]) for number in range(3)]
    await_all(whole, *shards)
    for command in COMMANDS:
        direct = stdout(kubecap(*command, f"--config.file={whole.config_path}"))
        assert "west" in direct or "data" in direct
        assert stdout(kubecap(*command, f"--server={whole.url}")) == direct
        assert stdout(kubecap(*command, *(f"--server={each.url}" for each in (*shards, shards[0])))) == direct
    partial = kubecap("top", "node", f"--server={shards[0].url}")
    assert (partial.returncode, "shard 2 of 3 was not asked" in partial.stderr) == (1, True)


def test_a_manifest_and_an_outage_get_the_same_verdict_from_a_server(two, serve, kubecap, tmp_path):
    exporter = serve(config=two[1])
    await_all(exporter)
    spec = {"containers": [container(requests={"cpu": "5"}, env=[{"name": "KEY", "value": "hunter2"}])]}
    template = {"metadata": {"labels": {"app": "new"}}, "spec": spec}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "new"},
        "spec": {"replicas": 2, "template": template},
    }
    (tmp_path / "new.json").write_text(json.dumps(deployment))
    assert b"hunter2" not in msgspec.json.encode(read_manifest(json.dumps(deployment).encode(), "new"))
    for command in (("fit", "-f", "new.json"), ("simulate", "outage", "--worst=node")):
        direct = stdout(kubecap(*command, f"--config.file={exporter.config_path}"), 3)
        assert stdout(kubecap(*command, f"--server={exporter.url}"), 3) == direct


def test_no_answer_rests_on_figures_that_have_outlasted_a_failure(two, serve, kubecap):
    exporter = serve(config=two[1])
    await_all(exporter)
    two[0]["east"].break_(refuse(503), "pods")
    assert exporter.shows("kubecap_cluster_up", 0, cluster="east").samples(
        "kubecap_cluster_requests", cluster="east"
    )
    done = kubecap("allocations", "-g", "cluster", env={"KUBECAP_SERVER": exporter.url})
    assert "east" not in stdout(done, 1)
    assert "Error: east: cannot " in done.stderr


def test_a_question_in_the_url_is_answered_as_json(two, serve):
    exporter = serve(config=two[1])
    await_all(exporter)
    answer = exporter.get(
        "/api/v1/explore?level=nodes&sort=allocatable&descending=true&offset=1&clusters=west"
    ).json()
    [row] = answer["rows"]
    assert (answer["matches"], row["name"], row["amounts"]["schedulable"]["cpu"]) == (2, "n2", 1_500_000_000)
    rows = exporter.get("/api/v1/allocations?groups=cluster,namespace&resources=cpu").json()["rows"]
    assert [row["path"] for row in rows[:3]] == [["cpu"], ["cpu", "west"], ["cpu", "west", "shop"]]
    for question, name in [
        ("nodes&node=n2", "n2"),
        ("namespaces&namespace=data", "data"),
        ("workloads&workload=db", "db"),
    ]:
        assert [row["name"] for row in exporter.get(f"/api/v1/explore?level={question}").json()["rows"]] == [
            name
        ]


def test_usage_that_has_outlasted_a_failure_is_not_given(two, serve):
    exporter = serve(config=two[1])
    await_all(exporter)
    exporter.shows("kubecap_cluster_usage", 2, cluster="east", resource="cpu")
    two[0]["east"].break_(refuse(503), "node_usage")
    exporter.shows("kubecap_source_up", 0, cluster="east", source="node_usage")
    answer = exporter.get("/api/v1/explore?clusters=east").json()
    assert (answer["rows"][0]["amounts"]["usage"], len(answer["errors"])) == ({}, 1)


BAD_QUESTIONS = [
    ("nope", None, 404, "one of explore"),
    ("explore?level=teams", None, 400, "level"),
    ("explore?limit=1000000", None, 400, "limit"),
    ("explore?levle=nodes", None, 400, "levle"),
    ("explore?level=pods&pool=spot", None, 400, "pods cannot be narrowed by pool"),
    ("explore?level=nodes", "{}", 400, "not in both"),
    ("explore?clusters=nowhere", None, 404, "nowhere"),
    ("explore", "[" * 100_000, 400, ""),
    ("explore", b"\xff\xfe", 400, ""),
    ("explore", " " * 2**20, 413, "256 KiB"),
    ("top-pods?selector=a+in+(", None, 400, "selector"),
    ("top-pods", json.dumps({"selector": ",".join(["app"] * 65)}), 400, "64 terms"),
    ("top-pods?selector=secret%3Dx", None, 403, "export_labels"),
    ("top-nodes?selector=secret", None, 403, "export_labels"),
    ("allocations?groups=label:secret", None, 403, "export_labels"),
    ("allocations", json.dumps({"groups": ["pod"] * 500}), 400, "limit"),
    ("allocations", json.dumps({"order": [["idle", True]]}), 400, "order"),
]


def test_a_bad_or_huge_question_is_refused_with_its_cause(two, serve):
    exporter = serve(config=two[1])
    for path, body, status, cause in BAD_QUESTIONS:
        answer = exporter.get(f"/api/v1/{path}", method="POST" if body else "GET", body=body)
        assert (answer.status, cause in answer.json()["error"]) == (status, True), path
    assert "one of explore" in exporter.get("/api/v1").json()["error"]
    assert "level=error" not in exporter.log


@pytest.mark.parametrize(
    ("tls", "users", "knows"),
    [
        (TLS, None, False),
        (checking_clients("VerifyClientCertIfGiven"), None, False),
        (checking_clients("VerifyClientCertIfGiven", ["ann"]), None, True),
        (checking_clients(), None, True),
        (None, {"ann": hashed()}, True),
    ],
)
def test_a_server_knows_its_clients_only_if_each_must_log_in(site, tls, users, knows):
    site.write(tls, users)
    assert WebAuth(site.file).knows_its_clients is knows


def test_a_server_that_holds_back_shows_nothing_finer_than_its_detail():
    exposure = Exposure(Settings(), is_trusting=False)
    assert not any(
        map(
            exposure.refusal,
            (
                Explore(level="workloads"),
                TopNodes(),
                Pending(in_brief=True),
                Allocations(groups=("workload",)),
            ),
        )
    )
    for query in (
        Explore(level="pods"),
        TopPods(),
        Allocations(),
        Allocations(groups=("container",)),
        Pending(),
        SimulateOutage(worst="node"),
    ):
        assert "--web.allow-all-queries" in exposure.refusal(query)


def test_a_command_authenticates_over_tls_and_never_shows_the_password(two, serve, site, kubecap):
    exporter = serve(site.write(TLS, {"ann": hashed()}), config=two[1])

    def ask(login, *flags):
        return kubecap("top", "node", *flags, env={"KUBECAP_SERVER": f"https://{login}{exporter.address}"})

    trusting = f"--server.ca-file={site.folder / 'ca.crt'}"
    eventually(lambda: "west" in stdout(ask(f"ann:{PASSWORD}@", trusting)))
    for done, cause in [
        (ask("ann:hunter2@", trusting), "needs a user and password"),
        (ask("ann:hunter2@"), "not trusted"),
        (kubecap("top", "node", f"--server=https://{serve(config=two[1]).address}"), "that it serves https"),
        (ask("ann:hunter2@?"), "expected a URL"),
    ]:
        assert (cause in done.stderr, "hunter2" in done.stderr, done.returncode > 0) == (True, False, True)


@pytest.mark.parametrize("seed", range(5))
def test_json_in_pieces_is_the_same_json(seed):
    rng = random.Random(seed)

    def value(depth):
        size = rng.choice([0, 1, 3, 45]) if depth < 2 else rng.choice([0, 2])
        match rng.randrange(4 if depth < 4 else 1):
            case 0:
                return rng.choice([None, 'a"\n', 1.5, (1, 2)])
            case 1:
                return {f'k"{n}': value(depth + 1) for n in range(size)}
            case 2:
                return Refusal(value(depth + 1))
        return [value(depth + 1) for _ in range(size)]

    document = [value(0) for _ in range(15)]
    assert b"".join(in_pieces(document)) == msgspec.json.encode(document)
