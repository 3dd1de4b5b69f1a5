"""Every query of every dashboard, on a real Prometheus that scrapes as the ServiceMonitor says."""

import json
import re

import pytest

from deploy.generate import rules_file
from exporter.demo import objects
from exporter.demo.fleet import PLANS
from exporter.demo.world import World
from exporter.metrics import catalogue, own
from tests.deploy.boards import CLUSTERS, answer, boards, filled, panels, queries, wait_for_figures, watch
from tests.faults.follower import FollowerProcess
from tests.support.kubecap import Kubecap
from tests.support.manifests import node, pod
from tests.support.simulator import Simulator
from tests.support.waiting import eventually

AWAITED = {"kubecap_pool_stranded_pods"}


@pytest.fixture(scope="module")
def watched_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "rules.yaml").write_text(rules_file("cluster"))
    with (
        Kubecap(folder / "kubecap", "--demo") as exporter,
        watch(folder / "prometheus", {"a": exporter}) as server,
    ):
        wait_for_figures(exporter, "cluster")
        yield server


@pytest.fixture(scope="module")
def scraped_demo(watched_demo):
    return watched_demo.when("count(kubecap_cluster_reclaimable{resource='cpu'})", 3)


def test_every_panel_explains_itself_and_uses_the_chosen_data_source():
    for board in boards().values():
        assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
        variables = {variable["name"] for variable in board["templating"]["list"]}
        for panel in panels(board):
            assert all([panel["title"], panel["description"], panel["fieldConfig"]["defaults"]["unit"]])
            assert panel["datasource"]["uid"] == "${datasource}"
            assert panel["gridPos"]["x"] + panel["gridPos"]["w"] <= 24
            assert set(re.findall(r"\$\{?([a-z]+)", json.dumps(panel))) <= variables


def test_rows_link_to_variables_that_their_target_has():
    links = re.findall(r'"/d/([\w-]+)\?([^"]*)"', json.dumps(boards()))
    assert {uid for uid, _ in links} == {"kubecap-cluster", "kubecap-teams"}
    for uid, parameters in links:
        variables = {variable["name"] for variable in boards()[uid]["templating"]["list"]}
        assert set(re.findall(r"var-(\w+)=", parameters)) <= variables


def test_every_query_finds_data_in_the_demo(watched_demo):
    # The demo has no errors: see the replica that is cut off.
    eventually(
        lambda: [key for key, query in queries().items() if not answer(watched_demo, query)],
        equals=[("health", "timeseries", "Errors", "A")],
    )


def test_every_variable_has_values_in_the_demo(scraped_demo):
    found = {}
    for board in boards().values():
        for variable in board["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            found[variable["name"]] = scraped_demo.api(f"label/{label}/values", **{"match[]": filled(series)})
            assert found[variable["name"]]
    assert set(found["cluster"]) == CLUSTERS
    assert "nvidia.com/gpu" in found["resource"]


def test_every_name_in_the_rules_is_one_that_kubecap_exports():
    families = {family.name for family in (*catalogue.FAMILIES, *own.FAMILIES)}
    assert set(re.findall(r"(?<![:\w])kubecap_\w+", rules_file("cluster"))) - AWAITED <= families


def test_the_demos_stuck_pods_and_full_pool_raise_alerts(watched_demo):
    expected = {"KubecapPodsUnschedulable", "KubecapPoolNearlyFull"}
    eventually(
        lambda: set(watched_demo.by("group by (alertname) (ALERTS)", "alertname")) & expected, equals=expected
    )
    assert "err" not in {
        rule["health"] for group in watched_demo.api("rules")["groups"] for rule in group["rules"]
    }


def test_links_to_the_other_dashboards_are_in_the_bar():
    for board in boards().values():
        [siblings] = board["links"]
        assert "placement" not in siblings


def test_the_exporters_own_namespace_and_pod_stay_off_its_series(scraped_demo):
    [(labels, _)] = scraped_demo.query('kubecap_cluster_requests{cluster="staging", resource="cpu"}')
    assert not labels.keys() & {"namespace", "pod", "container", "node"}
    assert scraped_demo.query('kubecap_namespace_requests{namespace="checkout"}')


@pytest.mark.parametrize(
    ("variable", "value"), [("cluster", "ml-us"), ("pool", "batch"), ("namespace", "search")]
)
def test_a_picker_narrows_every_row_that_has_its_label(scraped_demo, variable, value):
    pickers = {uid: [each["name"] for each in board["templating"]["list"]] for uid, board in boards().items()}
    shown = {
        dict(labels).get(variable, value)
        for (board, *_), query in queries().items()
        if variable in pickers[f"kubecap-{board}"]
        for labels in answer(scraped_demo, query, **{variable: value})
    }
    assert shown == {value}


def test_panels_show_what_the_demo_was_built_with(scraped_demo):
    def shown(*key, **chosen):
        return answer(scraped_demo, queries()[key], **chosen)

    gpus = sum(pool.gpus * len(pool.nodes) for plan in PLANS for pool in plan.pools)
    assert shown("fleet", "stat", "Allocatable", "A", resource="nvidia.com/gpu") == {frozenset(): gpus}

    sizing = ("teams", "table", "Right-sizing: request per pod against the highest peak")
    row = frozenset(
        {
            "cluster": "prod-eu",
            "namespace": "search",
            "workload": "query",
            "workload_kind": "Deployment",
        }.items()
    )
    assert shown(*sizing, "A")[row] == 2
    assert shown(*sizing, "D")[row] == 8 * 2**30
    assert 0 < shown(*sizing, "C")[row] < 0.5


def test_a_total_is_shown_exactly_when_the_exporter_has_one(tmp_path):
    def cluster(name, ready, not_ready, unreadable):
        """Of 4-core nodes. The first have an unreadable pod and no sample. The last two are `small`."""
        world = World(name)
        for index in range(not_ready + ready):
            labels = {"karpenter.sh/nodepool": "big" if index < not_ready + ready - 2 else "small"}
            world.put(
                node(f"n{index}", labels=labels, ready=index not in range(unreadable, unreadable + not_ready))
            )
            if index < unreadable:
                world.put(pod(f"odd-{index}", node=f"n{index}", requests={"cpu": "1K"}))
            else:
                world.node_usage[f"n{index}"] = objects.usage(1, 2**30)
        return Simulator(world)

    (tmp_path / "rules.yaml").write_text(rules_file("cluster"))
    with (
        cluster("east", ready=11, not_ready=0, unreadable=1) as east,
        cluster("west", ready=10, not_ready=10, unreadable=2) as west,
        FollowerProcess(tmp_path / "kubecap", east, west) as exporter,
        watch(tmp_path / "prometheus", {"a": exporter}) as server,
    ):
        scraped = server.when("count(kubecap_pool_reclaimable{pool='small', resource='cpu'})", 2)

        def shown(title, board="cluster", **chosen):
            return answer(scraped, queries()[board, "stat", title, "A"], **chosen).get(frozenset())

        assert shown("Schedulable", cluster="east") == 40
        assert shown("Schedulable", cluster="east", pool="big") is None
        assert shown("Schedulable", cluster="east", pool="big|small") == 40
        assert shown("Schedulable", cluster="west") is None
        assert shown("Schedulable", cluster="west", pool="small") == 8
        for board in ("cluster", "fleet"):
            assert [shown("Used", board, cluster=name) for name in ("east", "west")] == [0.25, None]
