"""A source that is forbidden or not served is skipped, and costs nothing else."""

import pytest

from exporter.kube.kinds.table import KINDS
from tests.support.manifests import quota
from tests.support.simulator import answer, hang, refuse
from tests.support.waiting import eventually

SOURCE = "resourcequotas"
OPTIONAL = [kind for kind in KINDS if not kind.required and kind.follow != "never"]


@pytest.fixture(autouse=True)
def with_a_quota(east):
    east.world.put(quota("team", hard={"cpu": "4"}, used={"cpu": "1"}))


def skipped(exporter):
    return exporter.scrape().by("kubecap_source_skipped", "source", "reason")


def test_the_released_permissions_keep_every_figure_and_log_no_error(east, follow, clock):
    for kind in OPTIONAL:
        east.inject(refuse(403), kind.single.rpartition("/")[2] or kind.plural)
    exporter = follow(east)
    clock.sleep(590)
    scrape = exporter.shows_cpu("namespace_usage", 0.5)
    assert scrape.by("kubecap_source_up", "source") == {
        "pods": 1,
        "nodes": 1,
        "pod_usage": 1,
        "node_usage": 1,
    }
    assert skipped(exporter).keys() == {
        (k.source, "not_served" if k.served_by else "forbidden") for k in OPTIONAL
    }
    assert not {"kubecap_quota_hard", "kubecap_source_errors_total"} & scrape.names
    assert not exporter.lines("level=warning") + exporter.lines("level=error")
    assert len(east.calls(SOURCE)) == 1

    east.heal()
    clock.sleep(30)
    assert exporter.scrape().by("kubecap_quota_hard", "resource") == {"requests.cpu": 4}
    assert (SOURCE, "forbidden") not in skipped(exporter)


def test_a_reload_tries_again_at_once(east, follow, clock):
    east.inject(refuse(403), SOURCE, times=1)
    exporter = follow(east)
    eventually(lambda: (SOURCE, "forbidden") in skipped(exporter))
    exporter.daemon.ask_to_reload()
    clock.sleep(1)
    exporter.shows("kubecap_quota_used", 1, timeout=1)


def test_a_permission_that_is_taken_away_takes_its_figures_at_once(east, follow, clock):
    exporter = follow(east)
    exporter.shows("kubecap_quota_hard", 4)
    east.inject(refuse(403), SOURCE)
    clock.sleep(70)
    assert exporter.scrape().samples("kubecap_quota_hard") == []


def test_a_source_that_hangs_delays_no_other_figure(east, follow):
    east.inject(hang, SOURCE)
    exporter = follow(east)
    exporter.shows("kubecap_cluster_reclaimable", pytest.approx(49.125), resource="cpu", timeout=2)
    assert exporter.get("/readyz").status == 200


def test_any_other_failure_is_an_error_of_that_source_alone(east, follow):
    east.inject(answer(500, b""), SOURCE)
    assert follow(east).down("server_error", SOURCE).value("kubecap_cluster_up") == 1


def test_a_source_that_was_skipped_and_now_fails_is_down(east, follow, clock):
    east.inject(refuse(403), SOURCE)
    exporter = follow(east)
    eventually(lambda: (SOURCE, "forbidden") in skipped(exporter))
    east.heal()
    east.inject(answer(500, b""), SOURCE)
    clock.sleep(610)
    exporter.down("server_error", SOURCE)
    assert (SOURCE, "forbidden") not in skipped(exporter)


def test_a_cluster_that_is_down_is_logged_for_its_required_sources_only(east, follow, clock):
    east.stop()
    exporter = follow(east)
    clock.sleep(100)
    assert len(exporter.lines("down:")) == 4


def test_sources_can_be_turned_off(east, follow, clock):
    exporter = follow(east, skip_sources=["resourceq*", "pods"])
    exporter.requests(1)
    assert east.calls(SOURCE) == []
    assert SOURCE not in exporter.scrape().text
    assert exporter.lines("'pods' matches no optional source")
