import csv
import re
import subprocess
from pathlib import Path

import pytest

from tests.cli.output import allocations, column, node_sample, pod_sample, stdout
from tests.support.autoscaling import (
    DRIVER,
    claim,
    claiming,
    device,
    hpa,
    nodepool,
    resource_slice,
    utilization,
)
from tests.support.kubecap import COMMAND
from tests.support.manifests import container, node, pod
from tests.support.offline import changed
from tests.support.simulator import refuse, running_pod

POOL = "karpenter.sh/nodepool"
GPU_TAINT = {"key": "gpu", "value": "a100", "effect": "NoSchedule"}
CLUSTER = (
    node("a", labels={POOL: "general"}),
    node("b", labels={POOL: "general"}, unschedulable=True),
    node("g", cpu="8", extra={"nvidia.com/gpu": "2"}, labels={POOL: "gpu"}, taints=[GPU_TAINT]),
    pod(
        "web-0",
        namespace="shop",
        node="a",
        requests={"cpu": "1"},
        limits={"cpu": "6"},
        owner=("StatefulSet", "web"),
    ),
    pod("web-0", namespace="blog", node="a", requests={"cpu": "500m"}, owner=("StatefulSet", "web")),
    pod("train", namespace="ml", node="g", requests={"cpu": "2", "nvidia.com/gpu": "1"}),
    pod("idle", namespace="ml", node="g"),
    pod("waits", namespace="ml", requests={"cpu": "100"}),
)


@pytest.fixture
def cpu(kubecap, save):
    """The cpu rows of CLUSTER and any further objects."""

    def cpu(*flags, extra=()):
        return allocations(kubecap("allocations", save(*CLUSTER, *extra), "-r", "cpu", "-o", "json", *flags))

    return cpu


def test_the_table_is_a_tree_with_the_most_requested_first(kubecap, save):
    assert stdout(kubecap("allocations", save(*CLUSTER), "-r", "CPU,gpu")).splitlines() == [
        "Resource          Requested       Limit  Allocatable  Free  Schedulable",
        "cpu               (22%) 3.5   (38%) 6.0         16.0  10.0          8.5",
        "├─ g              (25%) 2.0    (0%) 0.0          8.0   6.0          6.0",
        "│  └─ ml/train          2.0          __           __    __           __",
        "├─ a              (38%) 1.5  (150%) 6.0          4.0   0.0          2.5",
        "│  ├─ shop/web-0        1.0         6.0           __    __           __",
        "│  └─ blog/web-0     500.0m          __           __    __           __",
        "└─ b               (0%) 0.0    (0%) 0.0          4.0   4.0          0.0",
        "nvidia.com/gpu    (50%) 1.0    (0%) 0.0          2.0   1.0          1.0",
        "└─ g              (50%) 1.0    (0%) 0.0          2.0   1.0          1.0",
        "   └─ ml/train          1.0          __           __    __           __",
    ]


def test_free_is_of_the_rows_sums_and_schedulable_of_each_ready_node(cpu):
    rows = cpu("-g", "pool", "--schedulable")
    assert column(rows, "free") == {"cpu": 10, "cpu gpu": 6, "cpu general": 2}
    assert column(rows, "schedulable") == {"cpu": 8.5, "cpu gpu": 6, "cpu general": 2.5}
    assert cpu("-g", "pool", "--used-mode=only_request")["cpu general"]["free"] == 6.5


def test_a_namespace_filter_leaves_what_counts_against_a_node(cpu):
    row = cpu("-n", "blog", "--schedulable")["cpu a"]
    assert (row["requested"], row["free"], row["schedulable"]) == (0.5, 0, 2.5)


def test_workloads_of_two_namespaces_stay_apart(cpu):
    assert column(cpu("-g", "workload"), "requested") == {
        "cpu": 3.5,
        "cpu ml/pod/_other": 2,
        "cpu shop/statefulset/web": 1,
        "cpu blog/statefulset/web": 0.5,
    }
    assert cpu("-g", "namespace", "-g", "workload,pod")["cpu blog statefulset/web web-0"]["requested"] == 0.5


@pytest.mark.parametrize(
    ("flags", "allocatable", "requested"),
    [
        (["--ignore-taints"], 16, 3.5),
        (["--untainted"], 8, 1.5),
        (["--ignore-taints=gpu"], 16, 3.5),
        (["--ignore-taints=other,gpu=a100"], 16, 3.5),
        (["--ignore-taints=gpu=t4"], 8, 1.5),
        (["-l", f"{POOL} in (gpu)"], 8, 2),
    ],
)
def test_nodes_that_are_left_out_take_their_pods_along(cpu, flags, allocatable, requested):
    root, *namespaces = cpu(*flags, "-g", "namespace").values()
    assert (root["allocatable"], root["requested"]) == (allocatable, requested)
    assert sum(row["requested"] for row in namespaces) == requested


@pytest.mark.parametrize(
    ("order", "expected"),
    [("name desc", "gba"), ("free", "abg"), ("allocatable DESC, limits ASC", "gba"), ("schedulable", "bag")],
)
def test_rows_sort_by_any_columns(cpu, order, expected):
    assert "".join(row.get("node", "") for row in cpu("-g", "node", "-s", order).values()) == expected


def test_a_pod_that_asks_for_nothing_shows_on_request(cpu):
    assert cpu("-z").keys() - cpu().keys() == {"cpu g ml/idle"}


def test_pods_count_once_as_requested_and_limit_and_have_no_rows_of_their_own(kubecap, save):
    rows = allocations(kubecap("allocations", save(*CLUSTER), "-r", "pods", "-o", "json"))
    assert (
        column(rows, "requested")
        == column(rows, "limit")
        == {"pods": 4, "pods a": 2, "pods g": 2, "pods b": 0}
    )
    assert rows["pods a"]["free"] == 108


def test_a_pod_on_an_unknown_node_counts_in_its_namespace_only(cpu):
    orphan = [pod("lost", namespace="shop", node="gone", requests={"cpu": "7"})]
    assert cpu(extra=orphan) == cpu()
    assert cpu("-g", "namespace", extra=orphan)["cpu shop"]["requested"] == 8


def test_a_node_with_an_unreadable_pod_is_not_shown_as_empty(cpu):
    rows = cpu("-g", "node", extra=[pod("odd", node="b", requests={"cpu": "1K"})])
    assert column(rows, "free") == {"cpu": None, "cpu g": 6, "cpu a": 0, "cpu b": None}
    assert rows["cpu b"]["requested"] is None


def test_usage_is_the_sum_of_pod_samples_and_says_what_it_rests_on(kubecap, save):
    file = save(
        node("n", cpu="10"),
        pod("sampled", node="n", requests={"cpu": "4"}),
        changed(pod("new", node="n", requests={"cpu": "1"}), "status", startTime="2100-01-01T00:00:00Z"),
        pod_sample("sampled", app=("2", "1Gi")),
        node_sample("n", "2500m", "2Gi"),
    )
    done = kubecap("allocations", file, "-u", "--reclaimable", "-o", "json")
    rows = allocations(done)
    assert rows["cpu n"]["utilization"] == 2
    assert rows["cpu n default/new"]["utilization"] is None
    assert rows["cpu n"]["reclaimable"] == 4.2  # 10 - 2 in reserve - 0.5 of the system - 2 * 1.15 - 1
    assert "one sample" in done.stderr
    assert "1 running pod with no sample" in done.stderr


def test_csv_has_base_units_and_nothing_that_a_spreadsheet_would_run(kubecap, save):
    name = '=HYPERLINK("x","y")'
    file = save(node(name), pod("p", node=name, requests={"memory": "1Gi"}), name="@home")
    done = kubecap("allocations", file, "-r", "memory", "-g", "cluster,node,pod", "-o", "csv")
    header, *rows = csv.reader(stdout(done).splitlines())
    assert (
        ",".join(header)
        == "Date,Kind,resource,cluster,node,pod,Requested,%Requested,Limit,%Limit,Allocatable,Free"
    )
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", rows[0][0])
    assert (
        ",".join(rows[0][1:]) == "resource,memory,,,,1073741824.00,6%,0.00,0%,17179869184.00,16106127360.00"
    )
    assert rows[3][1:] == ["pod", "memory", "'@home", f"'{name}", "default/p", "1073741824.00", *[""] * 5]


@pytest.fixture
def twins(fleet):
    for cluster in fleet:
        cluster.world.put(node("node-1"), running_pod("web"))
        cluster.world.pod_usage["shop", "web"] = [{"name": "app", "usage": {"cpu": "1", "memory": "1Gi"}}]
        cluster.world.node_usage["node-1"] = {"cpu": "1", "memory": "1Gi"}
    return fleet


EVERYWHERE = ("allocations", "--all-contexts", "-r", "cpu", "-o", "json")


def test_clusters_lead_the_tree_and_never_share_a_node(kubecap, twins):
    assert list(allocations(kubecap(*EVERYWHERE)))[:4] == [
        "cpu",
        "cpu east",
        "cpu east node-1",
        "cpu east node-1 shop/web",
    ]
    by_node = allocations(kubecap(*EVERYWHERE, "-g", "node"))
    assert column(by_node, "requested") == {"cpu": 2, "cpu east/node-1": 1, "cpu west/node-1": 1}
    assert allocations(kubecap(*EVERYWHERE, "-g", "namespace"))["cpu shop"]["requested"] == 2
    devices = {"resourceslices", "resourceclaims", "devicetaintrules"}
    assert {call.source for call in twins[0].calls()} == {"nodes", "pods", *devices}


@pytest.mark.parametrize(
    ("source", "unknown"),
    [
        ("nodes", {"allocatable", "free", "reclaimable"}),
        ("pod_usage", {"utilization", "reclaimable"}),
        ("node_usage", {"reclaimable"}),
    ],
)
def test_what_one_cluster_lacks_is_unknown_there_and_in_the_total(kubecap, twins, source, unknown):
    twins[0].inject(refuse(503), source)
    rows = allocations(kubecap(*EVERYWHERE, "-u", "--reclaimable", "-g", "cluster"), 1)
    blanks = {key: {name for name, value in row.items() if value is None} for key, row in rows.items()}
    assert {key: names - {"limit"} for key, names in blanks.items()} == {
        "cpu": unknown,
        "cpu east": unknown,
        "cpu west": set(),
    }


def test_a_cluster_without_its_pods_is_left_out_rather_than_shown_empty(kubecap, twins):
    twins[0].inject(refuse(503), "pods")
    done = kubecap(*EVERYWHERE, "-g", "cluster")
    assert column(allocations(done, 1), "allocatable") == {"cpu": 4, "cpu west": 4}
    assert "Error: east: cannot list pods" in done.stderr


def test_a_cluster_that_is_read_twice_is_pointed_out(kubecap, save):
    def cluster(name, uid):
        return save(changed(node("n"), "metadata", uid=uid), pod("waits"), name=name)

    done = kubecap("allocations", cluster("admin", "1"), cluster("other", "2"), cluster("viewer", "1"))
    twins = [line for line in done.stderr.splitlines() if "same nodes" in line]
    assert twins == ["Note: viewer has the same nodes as admin, so they count twice; drop one"]


def test_a_namespace_with_no_pods_is_pointed_out(kubecap, save):
    assert "Note: found no pods in shpo\n" in kubecap("allocations", save(*CLUSTER), "-n", "blog,shpo").stderr


def test_sums_of_only_the_configured_namespaces_say_so(tmp_path, kubecap, fleet):
    (tmp_path / "c.yaml").write_text("clusters: [{from: kubeconfig, namespaces: [shop]}]")
    assert "east: only the pods of shop are read" in kubecap("allocations", "--config.file=c.yaml").stderr


def test_csv_keeps_a_small_request(kubecap, save):
    file = save(node("n"), pod("p", node="n", requests={"cpu": "4m"}))
    assert ",0.004,0%,0.00,0%,4.00,3.996" in stdout(kubecap("allocations", file, "-r", "cpu", "-o", "csv"))


def test_a_full_disk_is_an_error_like_any_other(save, tmp_path):
    with Path("/dev/full").open("w") as full:
        command = [*COMMAND, "allocations", save(*CLUSTER)]
        done = subprocess.run(
            command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (done.returncode, done.stderr) == (1, "Error: cannot write the output: No space left on device\n")


def test_rows_go_by_zone_by_container_and_by_a_label_of_nodes_pods_or_namespaces(cpu):
    extra = [
        node("z", labels={"topology.kubernetes.io/zone": "z1"}),
        pod(
            "own",
            namespace="shop",
            node="z",
            labels={"team": "ads"},
            initContainers=[
                container("setup", requests={"cpu": "100m"}),
                container("proxy", requests={"cpu": "250m"}, restartPolicy="Always"),
            ],
        ),
        {"kind": "Namespace", "metadata": {"name": "shop", "labels": {"team": "sales"}}},
    ]

    def by(level):
        rows = column(cpu("-g", level, extra=extra), "requested")
        return {key.removeprefix("cpu "): cores for key, cores in rows.items() if key != "cpu"}

    assert by("zone") == {"__": 3.5, "z1": 0.25}
    assert by("container") == {"app": 3.5, "proxy": 0.25}
    assert by(f"label:{POOL}") == {"gpu": 2, "general": 1.5, "__": 0.25}
    assert by("label:team") == {"__": 2.5, "sales": 1, "ads": 0.25}


def test_only_whole_pools_have_a_ceiling_and_one_with_no_nodes_has_a_row(cpu):
    pools = [
        nodepool(name, limits={"cpu": cores}) for name, cores in (("general", 20), ("gpu", 8), ("spare", 64))
    ]
    rows = cpu("-g", "pool,node", "--ceiling", extra=pools)
    assert {key: (row["ceiling"], row["growth"]) for key, row in rows.items() if row["ceiling"]} == {
        "cpu": (92, None),
        "cpu general": (20, 12),
        "cpu gpu": (8, 0),
        "cpu spare": (64, None),
    }


def test_devices_are_a_resource_and_are_unknown_in_a_file_without_the_claims(kubecap, save):
    objects = node("n"), resource_slice("n", device("a"), device("b")), pod("p", node="n", **claiming("c"))

    def devices(*more):
        rows = allocations(
            kubecap("allocations", save(*objects, *more), "-r", "dra", "-g", "node", "-o", "json")
        )
        return {tuple(row[name] for name in ("requested", "allocatable", "free")) for row in rows.values()}

    assert (devices(claim("c", "n/a")), devices()) == ({(1, 2, 1)}, {(None, 2, None)})
    assert devices(claim("another")) == {(None, 2, None)}


def test_a_ceiling_has_the_devices_of_no_pool_and_a_files_lack_of_autoscalers_is_noted(kubecap, save):
    slices = (
        resource_slice("net", device("a", "nic"), allNodes=True),
        resource_slice("n", device("a"), slices=2),
    )
    done = kubecap("allocations", save(node("n"), *slices, CLUSTER[-1]), "-g", "pool", "--ceiling", "-zojson")
    ceilings = column(allocations(done), "ceiling")
    assert (ceilings[f"dra:{DRIVER}/nic"], ceilings[f"dra:{DRIVER}/gpu none"]) == (1, None)
    assert "the file has no kube-system/cluster-autoscaler-status, so this lacks" in done.stderr


def test_containers_share_their_pods_idle(cpu):
    parts = [container(name, requests={"cpu": "1"}) for name in ("busy", "calm", "quiet")]
    used = pod_sample("three", busy=("1", "1Mi"), calm=("750m", "1Mi"), quiet=("250m", "1Mi"))
    extra = [pod("three", node="a", containers=parts), used]
    rows = cpu("-g", "container", "-n", "default", "-s", "idle DESC", extra=extra)
    # The pod has 3 - 1.15 * 2.
    assert list(column(rows, "idle").items())[1:] == [
        ("cpu quiet", 0.525),
        ("cpu calm", 0.175),
        ("cpu busy", 0),
    ]


def test_sorting_by_idle_shows_it_and_allows_for_hpas(cpu):
    used = [pod_sample("web-0", namespace=name, app=("200m", "1Mi")) for name in ("shop", "blog")]
    rows = cpu(
        "-g", "namespace", "-s", "idle DESC", extra=[*used, hpa("web", 3, utilization(25), namespace="shop")]
    )
    assert list(column(rows, "idle").items())[1:] == [("cpu blog", 0.27), ("cpu shop", 0.2), ("cpu ml", None)]
