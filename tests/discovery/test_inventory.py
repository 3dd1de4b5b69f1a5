"""All entries as one list: names, clashes, defaults and reloads."""

import json
import os

import pytest

from exporter.config.loading import ConfigSource
from exporter.demo import objects
from exporter.demo.api import application
from exporter.demo.server import serving
from exporter.demo.world import World
from exporter.errors import InputError
from exporter.kube.auth import cluster_config
from tests.discovery.documented import EXAMPLES
from tests.discovery.inventories import context, write
from tests.support.control_plane import write_kubeconfig
from tests.support.manifests import kubeconfig

FOLDER = {"from": "kubeconfig", "path": "members"}


def file(path, **keys):
    return {"from": "kubeconfig", "path": str(path), "contexts": ["*"], **keys}


@pytest.fixture
def put(tmp_path):
    """Puts a whole kubeconfig into the folder at once."""
    (tmp_path / "members").mkdir()
    return lambda name, **contexts: write_kubeconfig(tmp_path / "draft", **contexts).replace(
        tmp_path / "members" / name
    )


@pytest.fixture
def in_a_pod(monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")


async def test_with_no_entry_it_is_the_current_context(follow, tmp_path):
    (tmp_path / ".kube").mkdir()
    write(tmp_path / ".kube/config", "a", "b")
    assert (await follow()).names == ["a"]


async def test_with_no_entry_a_pod_reads_its_own_cluster(follow, in_a_pod):
    [cluster] = (await follow()).clusters
    assert (cluster.name, cluster.access.server) == ("local", "https://127.0.0.1:6443")


async def test_the_kubeconfig_variable_wins_in_a_pod(follow, in_a_pod, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(write(tmp_path / "file", "a")))
    assert (await follow()).names == ["a"]


@pytest.mark.parametrize(
    ("entries", "error"),
    [
        ([], "no cluster found: not in a pod.*--demo"),
        ([{"from": "in-cluster"}], "works only in a pod"),
        ([file("missing")], "missing: No such file"),
    ],
)
async def test_a_start_with_nothing_to_read_says_why(follow, entries, error):
    with pytest.raises(InputError, match=error):
        await follow(*entries)


async def test_a_bad_folder_file_or_hub_does_not_stop_the_start(follow, put, tmp_path):
    put("a", a=context("a"))
    (tmp_path / "members/bad").write_text("{")
    inventory = await follow(FOLDER, {"from": "karmada", "kubeconfig": "missing"})
    await inventory.comes_to("ups", {"kubeconfig": False, "karmada": False})
    assert inventory.names == ["a"]


async def test_an_entry_renames_labels_and_narrows_only_its_own(follow, tmp_path):
    keys = {"rename": {"a": "z", "b": "y"}, "labels": {"env": "prod"}, "namespaces": ["shop"]}
    inventory = await follow(file(write(tmp_path / "1", "a"), **keys), file(write(tmp_path / "2", "b")))
    assert [(each.name, each.labels, each.namespaces) for each in inventory.clusters] == [
        ("b", {}, ()),
        ("z", {"env": "prod"}, ("shop",)),
    ]
    assert inventory.ups == {"kubeconfig": True, "kubeconfig-2": True}


async def test_two_files_with_one_name_are_refused_with_the_way_out(follow, tmp_path):
    one, two = (write_kubeconfig(tmp_path / name, default=context(name)) for name in ("one", "two"))
    with pytest.raises(InputError, match=f"named 'default'.*{one}.*{two}.*`rename`"):
        await follow(file(one), file(two))
    assert (await follow(file(one), file(two, rename={"default": "two"}))).names == ["default", "two"]


async def test_a_live_clash_costs_the_newcomer_until_the_name_is_free(follow, put, tmp_path):
    put("z", shop=context("first"))
    inventory = await follow(FOLDER)
    put("a", shop=context("second"), other=context("other"))
    await inventory.comes_to("ups", {"kubeconfig": False})
    assert [each.access.address for each in inventory.clusters] == ["first.example"]
    (tmp_path / "members/z").unlink()
    await inventory.comes_to("ups", {"kubeconfig": True})
    assert [each.access.address for each in inventory.clusters] == ["second.example"]


async def test_at_the_start_a_single_file_keeps_its_name_from_a_folder(follow, put, tmp_path):
    put("a", shop=context("other"))
    inventory = await follow(FOLDER, file(write(tmp_path / "file", "shop")))
    assert [each.access.address for each in inventory.clusters] == ["shop.example"]
    assert inventory.ups == {"kubeconfig": False, "kubeconfig-2": True}


@pytest.mark.parametrize(
    ("change", "keys", "expected"),
    [
        (({}, {}), {}, ["a"]),
        (({"tls-server-name": "b.teleport.example"}, {}), {}, ["a", "b"]),
        (({}, {"token": "another"}), {}, ["a", "b"]),
        (({}, {}), {"namespaces": ["shop"]}, ["a", "b"]),
    ],
)
async def test_the_same_way_in_is_one_cluster(follow, tmp_path, change, keys, expected):
    cluster, user = context("a")
    other = write_kubeconfig(tmp_path / "2", a=(cluster | change[0], user | change[1]))
    inventory = await follow(file(write(tmp_path / "1", "a")), file(other, rename={"a": "b"}, **keys))
    assert (inventory.names, inventory.problems) == (expected, [])


async def test_a_way_in_has_the_same_name_however_long_a_shard_has_run(follow, put):
    put("b", default=context("shop"))
    running = await follow(FOLDER | {"name_from": "file"})
    put("a", default=context("shop"))
    restarted = await follow(FOLDER | {"name_from": "file"})
    await running.comes_to("names", restarted.names)


async def test_contexts_that_cannot_be_used_are_each_listed(follow, tmp_path):
    path = write_kubeconfig(tmp_path / "file", a=({}, {}), b=({}, {}), c=context("c"))
    inventory = await follow(file(path))
    assert [bool(each.access.refusal) for each in inventory.clusters] == [True, True, False]


async def test_cluster_name_names_the_only_cluster(follow, tmp_path):
    assert (await follow(file(write(tmp_path / "file", "a")), only_name="shop")).names == ["shop"]


async def test_cluster_name_stays_with_its_cluster_when_the_file_gains_another(follow, tmp_path):
    inventory = await follow(file(write(tmp_path / "file", "b")), only_name="shop")
    write(tmp_path / "draft", "a", "b").replace(tmp_path / "file")
    await inventory.comes_to("ups", {"kubeconfig": False})
    assert [(each.name, each.access.address) for each in inventory.clusters] == [("shop", "b.example")]


@pytest.mark.parametrize("entry", [file("two"), FOLDER, {"from": "karmada", "kubeconfig": "two"}])
async def test_cluster_name_is_refused_where_there_can_be_several(follow, put, tmp_path, entry):
    write(tmp_path / "two", "a", "b")
    with pytest.raises(InputError, match=r"--cluster\.name is for a single cluster"):
        await follow(entry, only_name="shop")


async def test_a_refused_reload_changes_nothing_and_loses_no_news(follow, settings, put):
    put("a", a=context("a"))
    inventory = await follow(FOLDER)
    put("b", b=context("b"))
    with pytest.raises(InputError, match="missing"):
        await inventory.configure(settings(FOLDER, file("missing")))
    await inventory.comes_to("names", ["a", "b"])
    assert inventory.ups == {"kubeconfig": True}


async def test_an_entry_keeps_its_last_good_clusters_over_a_reload(follow, settings, tmp_path):
    stays, goes = file(write(tmp_path / "1", "a")), file(write(tmp_path / "2", "b"))
    inventory = await follow(stays, goes)
    (tmp_path / "1").write_text("{")
    await inventory.comes_to("ups", {"kubeconfig": False, "kubeconfig-2": True})
    await inventory.configure(settings(file(write(tmp_path / "3", "c")), stays))
    assert inventory.names == ["a", "c"]


def test_two_ways_to_one_cluster_are_told_by_a_node_they_share(serve, put, tmp_path):
    shared, other = World("shared"), World("other")
    for world in (shared, other):
        world.put(objects.node("same-name", {"cpu": "4"}))
    with serving([application(shared), application(shared), application(other)]) as urls:
        for name, url in zip("abc", urls, strict=True):
            put(name, **{name: ({"server": url}, {})})
        exporter = serve(f"--kubeconfig={tmp_path / 'members'}")
        for name in "abc":
            exporter.shows("kubecap_cluster_allocatable", 4, cluster=name, resource="cpu")
        exporter.shows("kubecap_duplicate_clusters", 1)
        assert "has the same nodes as 'a'" in exporter.log
        (tmp_path / "members/b").unlink()
        exporter.shows("kubecap_duplicate_clusters", 0)


@pytest.mark.parametrize("example", [each for each in EXAMPLES if each.startswith("clusters:")])
def test_each_documented_config_loads(tmp_path, example):
    (tmp_path / "example.yaml").write_text(example)
    assert ConfigSource(tmp_path / "example.yaml").load().clusters


@pytest.mark.parametrize(("current", "expected"), [("a", ["a"]), ("", ["local"])])
async def test_in_a_pod_a_kubeconfig_at_home_wins_as_in_kubectl(
    follow, in_a_pod, tmp_path, current, expected
):
    (tmp_path / ".kube").mkdir()
    content = kubeconfig(a=context("a")) | {"current-context": current}
    (tmp_path / ".kube/config").write_text(json.dumps(content))
    assert (await follow()).names == expected
    (tmp_path / ".kube/config").write_text("clusters: [oops")
    with pytest.raises(InputError, match=r"\.kube/config, line"):
        await follow()


async def test_in_a_pod_the_default_namespace_is_its_own(follow, in_a_pod, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_config, "SERVICE_ACCOUNT", tmp_path)
    (tmp_path / "namespace").write_text("shop")
    assert (await follow()).clusters[0].default_namespace == "shop"


@pytest.mark.slow
async def test_a_read_that_hangs_is_a_problem_until_one_returns(follow, tmp_path):
    path = write(tmp_path / "file", "a")
    inventory = await follow(file(path), plugin=0, response=0.5)
    os.mkfifo(tmp_path / "pipe")
    held_open = os.open(tmp_path / "pipe", os.O_RDWR)
    try:
        (tmp_path / "pipe").replace(path)
        await inventory.comes_to("problems", [f"reading {path} took longer than 0.5 s"])
        assert (inventory.names, inventory.ups) == (["a"], {"kubeconfig": False})
        write(tmp_path / "draft", "b").replace(path)
        await inventory.comes_to("names", ["b"])
    finally:
        os.close(held_open)
