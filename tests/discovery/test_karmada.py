"""Karmada's members, and with them what all hubs have in common."""

import asyncio
import time

import pytest
from aiohttp import web

from exporter.demo.server import serving
from exporter.demo.world import World
from exporter.discovery.inventory import Inventory
from exporter.discovery.karmada import SOURCE_CLUSTER
from exporter.discovery.sharding import Shard
from exporter.errors import InputError
from tests.discovery.inventories import login_command, member
from tests.discovery.karmada import API, Karmada
from tests.support.control_plane import write_kubeconfig
from tests.support.kubecap import command_with
from tests.support.offline import pod_sample
from tests.support.process import run
from tests.support.simulator import Simulator, hang
from tests.support.waiting import eventually


@pytest.fixture
def karmada(tmp_path):
    karmada = Karmada()
    karmada.members = [member("east")]
    with serving([karmada.app]) as [karmada.url]:
        write_kubeconfig(tmp_path / "hub", hub=({"server": karmada.url}, {"token": "first"}))
        yield karmada


async def test_a_member_is_reached_through_the_proxy_with_the_hubs_credentials(finder, karmada):
    karmada.members = [member("east", apiEndpoint="https://east.example")]
    [east] = (await finder("karmada", kubeconfig="hub").find()).clusters
    assert (east.name, east.access.token, east.access.refusal) == ("east", b"first", None)
    assert east.access.server == f"{karmada.url}{API}/clusters/east/proxy"


@pytest.mark.parametrize("ready", ["False", "Unknown", None])
async def test_a_member_that_is_not_ready_is_listed_as_down_at_the_same_address(finder, karmada, ready):
    members = finder("karmada", kubeconfig="hub")
    [before] = (await members.find()).clusters
    karmada.members = [member("east", ready=ready)]
    found = await members.find()
    [after] = found.clusters
    assert (after.access.refusal.reason, after.access.server) == ("not_ready", before.access.server)
    assert not found.problems


async def test_only_the_chosen_labels_are_copied_and_the_spec_fills_in(finder, karmada):
    labels = {"example.com/team": "shop", "provider": "own", "other": "x"}
    karmada.members = [member("east", labels=labels, provider="aws", region="eu", zones=["a", "b"])]
    wanted = ["example.com/team", "provider", "region", "zones", "absent"]
    [east] = (await finder("karmada", kubeconfig="hub", labels_from=wanted).find()).clusters
    assert east.labels == {"example_com_team": "shop", "provider": "own", "region": "eu", "zones": "a,b"}


@pytest.mark.parametrize("key", ["cluster", "namespace", "job", "env"])
def test_a_copied_label_cannot_take_the_place_of_another(settings, key):
    with pytest.raises(InputError, match=f"the label '{key}'"):
        settings({"from": "karmada", "labels": {"env": "prod"}, "labels_from": [key]})


async def test_the_order_in_which_objects_arrive_does_not_matter(finder, karmada):
    """Pages are read side by side, and all shards must give a cluster with two names the same one."""
    karmada.members = [member("west"), member("east")]
    found = await finder("karmada", kubeconfig="hub").find()
    assert [cluster.name for cluster in found.clusters] == ["east", "west"]


async def test_the_selector_goes_to_the_hub(finder, karmada):
    await finder("karmada", kubeconfig="hub", selector="env in (prod, test)").find()
    assert karmada.lists[0].query["labelSelector"] == "env in (prod, test)"


@pytest.mark.parametrize(
    "bad", [member(".."), member("a/../b"), member("a?b"), member("west", zones=7), {"metadata": 7}]
)
async def test_a_senseless_member_costs_only_itself(finder, karmada, bad):
    karmada.members = [bad, member("east")]
    found = await finder("karmada", kubeconfig="hub").find()
    assert ([cluster.name for cluster in found.clusters], len(found.problems)) == (["east"], 1)


@pytest.mark.parametrize(
    ("status", "problem"),
    [
        (403, "no permission to list clusters.cluster.karmada.io"),
        (404, "must be Karmada's own API server"),
        (503, "(HTTP 503); check that karmada-aggregated-apiserver is installed and running"),
    ],
)
async def test_a_failing_hub_keeps_its_members_and_says_why(follow, karmada, status, problem):
    inventory = await follow({"from": "karmada", "kubeconfig": "hub"})
    await inventory.comes_to("names", ["east"])
    karmada.status = status
    await inventory.comes_to("ups", {"karmada": False})
    assert inventory.names == ["east"]
    assert problem in inventory.problems[0]
    karmada.members, karmada.status = [member("west")], 200
    await inventory.comes_to("names", ["west"])
    assert inventory.ups == {"karmada": True}


async def test_a_changed_hub_kubeconfig_serves_the_hub_and_its_members(finder, karmada, tmp_path):
    members = finder("karmada", kubeconfig="hub")
    await members.find()
    write_kubeconfig(tmp_path / "hub", hub=({"server": karmada.url}, {"token": "second"}))
    [east] = (await members.find()).clusters
    assert [each.headers["Authorization"] for each in karmada.lists] == ["Bearer first", "Bearer second"]
    assert east.access.token == b"second"


async def test_a_hub_whose_context_turns_bad_says_so(finder, karmada, tmp_path):
    members = finder("karmada", kubeconfig="hub")
    await members.find()
    write_kubeconfig(tmp_path / "hub", hub=({}, {}))
    with pytest.raises(InputError, match="server is not an http or https URL"):
        await members.find()


async def test_the_hubs_plugin_runs_once_for_many_looks(finder, karmada, tmp_path):
    program, *args = login_command(tmp_path / "runs", "issued")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": program, "args": [*args, "ran"]}
    members = finder("karmada", kubeconfig="hub")
    for _ in range(3):
        write_kubeconfig(tmp_path / "hub", hub=({"server": karmada.url}, {"exec": plugin}))
        await members.find()
    assert [each.headers["Authorization"] for each in karmada.lists] == ["Bearer issued"] * 3
    assert (tmp_path / "runs").read_text() == "ran\n"


async def test_context_chooses_the_hub(finder, karmada, tmp_path):
    cluster = {"server": karmada.url}
    write_kubeconfig(tmp_path / "hub", host=(cluster, {"token": "a"}), karmada=(cluster, {"token": "b"}))
    [east] = (await finder("karmada", kubeconfig="hub", context="karmada").find()).clusters
    assert east.access.token == b"b"
    with pytest.raises(InputError, match="must name one hub, and they name 2"):
        await finder("karmada", kubeconfig="hub", context="*").find()


async def test_a_hub_that_is_not_named_anywhere_asks_for_its_kubeconfig(finder):
    with pytest.raises(InputError, match="name the hub's with `kubeconfig`"):
        await finder("karmada").find()


def contexts(path, **keys):
    return {"from": "kubeconfig", "path": str(path), "contexts": ["*"], **keys}


async def test_a_context_that_is_karmada_gives_way_to_its_members(follow, karmada, settings, tmp_path):
    entry = contexts("hub", labels={"env": "prod"}, rename={"west": "far"})
    inventory = await follow(entry)
    await inventory.comes_to("names", ["east"])
    karmada.members = [member("east"), member("west")]
    await inventory.comes_to("names", ["east", "far"])

    await inventory.configure(settings(entry | {"labels": {"env": "test"}}))
    assert [(each.name, each.labels["env"]) for each in inventory.clusters] == [
        ("east", "test"),
        ("far", "test"),
    ]
    inventory.follow(lambda: None)
    write_kubeconfig(tmp_path / "draft", hub=({"server": karmada.url}, {"token": "2"})).replace(
        tmp_path / "hub"
    )
    await asyncio.to_thread(eventually, lambda: inventory.clusters[0].access.token, equals=b"2")

    karmada.status = 403
    await inventory.comes_to("ups", {"kubeconfig": False})
    assert (inventory.names, inventory.file_problems) == (["east", "far"], [])


def test_an_ordinary_cluster_is_asked_once_and_one_that_is_down_until_it_answers(clock, settings, tmp_path):
    with Simulator(World("up"), clock=clock) as up, Simulator(World("down"), clock=clock) as down:
        down.inject(hang, times=2)
        write_kubeconfig(tmp_path / "both", down=({"server": down.url}, {}), up=({"server": up.url}, {}))
        inventory = Inventory()
        clock.run(inventory.configure(settings(contexts("both"))))
        assert ([each.name for each in inventory.clusters], up.calls()) == (["down", "up"], [])
        clock.loop.call_soon(inventory.follow, lambda: None)
        clock.sleep(60)
        assert ([each.path for each in up.calls()], len(down.calls()), inventory.problems) == ([API], 3, [])
        clock.run(inventory.close())


async def test_with_shards_a_context_that_is_karmada_asks_for_an_entry(follow, karmada):
    owner = next(shard for number in range(2) if (shard := Shard(number, 2)).owns("hub"))
    inventory = await follow(contexts("hub"), shard=owner)
    await inventory.comes_to("names", [])
    assert inventory.problems[0].endswith("with shards, list it as `from: karmada`")


@pytest.mark.slow
def test_a_command_finds_a_member_by_name_beside_a_context_that_hangs(karmada, tmp_path):
    karmada.members = [member("east", ready="False"), member("west")]
    with Simulator(World("slow")) as slow:
        slow.inject(hang)
        write_kubeconfig(
            tmp_path / "both", hub=({"server": karmada.url}, {}), slow=({"server": slow.url}, {})
        )
        # Waiting for the slow context would outlast the test.
        command = [*command_with(connect=600, response=600), "top", "node", "--kubeconfig=both", "-C", "east"]
        done = run([*command, "--all-contexts"], tmp_path)
    assert (done.returncode, done.stderr.count("Error")) == (1, 1)
    assert "east: Karmada does not report this member as Ready" in done.stderr


def test_pods_from_karmadas_metrics_adapter_are_shown_under_their_members(kubecap, tmp_path):
    def samples(*members):
        items = [pod_sample("web", at=time.time(), app=("5m", "1Mi")) for _ in members]
        for item, name in zip(items, members, strict=True):
            item["metadata"]["annotations"] = {SOURCE_CLUSTER: name} if len(members) > 1 else {}
        return web.json_response({"items": items})

    async def answer(request):
        name = request.match_info.get("name")
        return samples(name) if name else samples("east", "west")

    hub, path = Karmada(), "/apis/metrics.k8s.io/v1beta1/pods"
    hub.members = [member("east"), member("west")]
    app = web.Application()
    app.add_routes(
        [web.get(path, answer), web.get(f"{API}/clusters/{{name}}/proxy{path}", answer), *hub.own_routes]
    )
    with serving([app]) as [url]:
        write_kubeconfig(tmp_path / "hub", hub=({"server": url}, {}))
        done = kubecap("top", "pod", "-A", "--no-headers", "--kubeconfig=hub")
    assert [line.split()[1:3] for line in done.stdout.splitlines()] == [["web", "east"], ["web", "west"]]
    assert (done.returncode, done.stderr) == (0, "")
