"""Every query of every dashboard, on a real Prometheus that scrapes as the ServiceMonitor says."""

import json
import re

import pytest

from deploy.generate import rules_file
from exporter.demo import objects
from exporter.demo.fleet import PLANS, TEAMS
from exporter.demo.world import World
from exporter.metrics import catalogue, own
from tests.deploy.boards import (
    CLUSTERS,
    answer,
    boards,
    every_query,
    filled,
    panels,
    queries,
    query_of,
    wait_for_figures,
    watch,
)
from tests.faults.follower import FollowerProcess
from tests.support.kubecap import Kubecap
from tests.support.manifests import node, pod
from tests.support.simulator import Simulator
from tests.support.waiting import eventually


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


def test_each_dashboard_fits_on_two_screens():
    for board in boards().values():
        assert max(panel["gridPos"]["y"] + panel["gridPos"]["h"] for panel in board["panels"]) <= 50


def test_what_is_absent_has_no_colour():
    """Grafana gives it the first threshold's, which by default is green."""
    for board in boards().values():
        assert set(re.findall(r'"value": null, "color": "(\w+)"', json.dumps(board))) == {"text"}
        for stat in (panel for panel in panels(board) if panel["type"] == "stat"):
            assert [step["color"] for step in stat["fieldConfig"]["defaults"]["thresholds"]["steps"]] == [
                "text"
            ]


def test_rows_link_to_variables_that_their_target_has():
    links = re.findall(r'"/d/([\w-]+)\?([^"]*)"', json.dumps(boards()))
    assert {uid for uid, _ in links} == {
        f"kubecap-{name}" for name in ("cluster", "planning", "teams", "right-sizing")
    }
    for uid, parameters in links:
        variables = {variable["name"] for variable in boards()[uid]["templating"]["list"]}
        assert set(re.findall(r"var-(\w+)=", parameters)) <= variables


def test_every_query_finds_data_in_the_demo(watched_demo):
    # The demo has no errors: see the replica that is cut off. Nor has it a past: see the other test files.
    need_a_past = {
        *(query_of("right-sizing", "Advice by container", f"{each} advice") for each in ("CPU", "Memory")),
        *(query_of("planning", "Ceilings and weeks to full", f"Weeks: {each}") for each in ("cpu", "pods")),
    }
    asked = {key: query for key, query in every_query().items() if query not in need_a_past}
    eventually(
        lambda: [key for key, query in asked.items() if not answer(watched_demo, query)],
        equals=[("health", "timeseries", "Errors", "A")],
    )


def test_every_variable_has_values_in_the_demo(scraped_demo):
    found = {}
    for board in boards().values():
        for variable in board["templating"]["list"][1:]:
            name, query = variable["name"], variable["query"]
            if names := re.fullmatch(r"label_names\((.*)\)", query):
                labels = scraped_demo.api("labels", **{"match[]": f'{{__name__=~".*{names[1]}.*"}}'})
                found[name] = [each for each in labels if re.match(variable["regex"].strip("/"), each)]
            else:
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
                found[name] = scraped_demo.api(f"label/{label}/values", **{"match[]": filled(series)})
            assert found[name]
    assert found["team"] == ["label_team", "namespace"]
    assert set(found["cluster"]) == CLUSTERS
    assert "nvidia.com/gpu" in found["resource"]


def test_every_name_in_the_rules_is_one_that_kubecap_exports():
    families = {family.name for family in (*catalogue.FAMILIES, *own.FAMILIES)}
    assert set(re.findall(r"(?<![:\w])kubecap_\w+", rules_file("cluster"))) <= families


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
    ("variable", "value"),
    [("cluster", "ml-us"), ("pool", "batch"), ("namespace", "search"), ("workload", "query")],
)
def test_a_picker_narrows_every_row_that_has_its_label(scraped_demo, variable, value):
    pickers = {uid: [each["name"] for each in board["templating"]["list"]] for uid, board in boards().items()}
    shown = {
        dict(labels).get(variable, value)
        for (board, *_), query in every_query().items()
        if variable in pickers[f"kubecap-{board}"]
        for labels in answer(scraped_demo, query, **{variable: value})
    }
    assert shown == {value}


def test_panels_show_what_the_demo_was_built_with(scraped_demo):
    def shown(board, title, column, *keys, **chosen):
        return scraped_demo.by(filled(query_of(board, title, column), **chosen), *keys)

    pools = [pool for plan in PLANS for pool in plan.pools]
    gpus, of_dra = "nvidia.com/gpu", "dra:gpu.nvidia.com/gpu"
    devices = {(pool.name, gpus): pool.gpus * len(pool.nodes) for pool in pools if pool.gpus}
    assert shown("fleet", "Allocatable", None, resource=gpus) == {(): sum(devices.values())}
    assert shown("planning", "Devices by pool", "Physical GPUs", "pool", "resource") == devices
    devices["research", of_dra] = 2 * 4
    assert shown("planning", "Devices by pool", "Allocatable", "pool", "resource") == devices
    assert shown("planning", "Devices by pool", "Largest slot", "pool")["training"] == 1
    assert shown("fleet", "Devices by cluster", "Requested", "resource")[of_dra] == 3 * 2 / 8

    ceilings = shown("planning", "Ceilings and weeks to full", "Ceiling", "cluster", "pool")
    assert ceilings == {
        (plan.name, pool.name): pool.cpu_limit or pool.cores * (pool.max_nodes or len(pool.nodes))
        for plan in PLANS
        for pool in plan.pools
    }
    assert shown("teams", "Quotas, most spent first", "Spent", "namespace")["search"] == 1
    assert shown("cost", "Cost by team", "A month", "team", team="label_team").keys() == {
        *TEAMS,
        "_unallocated",
    }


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
