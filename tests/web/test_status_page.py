"""The status page, in a real browser."""

import re

import pytest
from aiohttp import web

from exporter.demo import objects
from exporter.demo.server import serving
from exporter.demo.world import World
from tests.support.simulator import hang, refuse
from tests.support.waiting import eventually
from tests.support.web import fetch
from tests.web.browser import Browser
from tests.web.worlds import GI, add_node, add_pod, small_world

POOL = "karpenter.sh/nodepool"
CPU = "[data-resource=cpu]"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


def await_states(exporter, *states):
    """In the order of the page."""
    pattern = r'</a> <span class="pill (\w+)">'
    eventually(lambda: tuple(re.findall(pattern, exporter.get("/").text)), equals=states)


def await_figures(exporter, cluster):
    eventually(
        lambda: exporter.scrape().value("kubecap_cluster_reclaimable", cluster=cluster, resource="cpu")
    )


def test_a_cluster_shows_its_figures_and_bars_as_long_as_their_shares(fleet, serve, browser):
    exporter = serve(config=fleet(small_world("a"))[1])
    await_figures(exporter, "a")
    browser.open(exporter.url)
    # Reclaimable: 10 cores, less a reserve of 2, the system's 1, and the pod's 1 with its margin of 15%.
    assert browser.texts(f"{CPU} > *") == [
        "CPU 10 cores allocatable",
        "Usage 2 20%",
        "Requests 4 40%",
        "Limits 12 120%",
        "6 schedulable 5.8 reclaimable",
    ]
    widths = "[...document.querySelectorAll('%s i')].map(e => e.offsetWidth / e.parentNode.offsetWidth)"
    assert browser.evaluate(widths % CPU) == pytest.approx([0.2, 0.4, 1], abs=0.02)
    assert browser.requested() == [f"{exporter.url}/"]
    assert browser.complaints() == []


def test_usage_is_a_share_of_the_sampled_nodes(fleet, serve, browser):
    world = small_world("a")
    add_node(world, "unsampled", cpu="1", used=None)
    add_node(world, "n2", used=(8, GI))
    exporter = serve(config=fleet(world)[1])
    exporter.shows("kubecap_cluster_usage", 10, resource="cpu")
    browser.open(exporter.url)
    assert browser.texts(f"{CPU} > *")[:2] == ["CPU 21 cores allocatable", "Usage 10 50%"]


def test_failures_come_first_with_their_cause_and_unknown_is_never_zero(fleet, serve, browser):
    simulators, config = fleet(*map(small_world, ("a-well", "b-no-usage", "c-no-pods", "d-gone")))
    simulators["b-no-usage"].inject(refuse(404), "node_usage")
    simulators["c-no-pods"].inject(refuse(403), "pods")
    simulators["d-gone"].stop()
    exporter = serve(config=config)
    await_states(exporter, "down", "down", "partial", "up")
    exporter.shows("kubecap_cluster_usage", 2, cluster="c-no-pods", resource="cpu")
    await_figures(exporter, "a-well")
    browser.open(exporter.url)
    no_pods, gone, no_usage, well = browser.texts("article")
    assert browser.texts("header") == ["4 clusters 2 down 1 partial 1 up"]
    assert "no permission to list pods (HTTP 403) grant that RBAC permission" in no_pods
    assert "Usage 2 20% Requests unknown Limits unknown unknown schedulable unknown reclaimable" in no_pods
    assert gone.count("connection refused") == 1
    assert gone.endswith("Its capacity is unknown.")
    assert "Usage unknown Requests 4 40% Limits 12 120% 6 schedulable unknown reclaimable" in no_usage
    assert not re.search(r" 0\b", no_pods + gone + no_usage)
    assert "unknown" not in well
    for name in simulators:
        assert exporter.get(f"/?cluster={name}").status == 200


def test_figures_that_outlast_a_failure_say_how_old_they_are(fleet, serve):
    simulators, config = fleet(small_world("a"))
    exporter = serve(config=config)
    await_figures(exporter, "a")
    assert "last confirmed" not in exporter.get("/").text
    simulators["a"].stop()
    eventually(lambda: re.search(r"last confirmed \d+ s ago", exporter.get("/").text))


def test_one_click_leads_to_pools_the_fullest_nodes_and_the_most_idle_workloads(fleet, serve, browser):
    world = World("a")
    for number in range(12):
        add_node(world, f"n{number}", labels={POOL: "big" if number else "small"})
        add_pod(world, f"w{number}", node=f"n{number}", cpu=f"{500 * number}m", used=(2, GI))
    exporter = serve(config=fleet(world)[1])
    await_figures(exporter, "a")
    browser.open(exporter.url)
    browser.click("article h2 a")
    assert browser.texts("#pools tbody th") == [
        "big 11 nodes · autoscaled · cpu 30%",
        "small 1 node · autoscaled · memory 20%",
    ]
    nodes = browser.texts("#nodes tbody th")
    assert (len(nodes), nodes[:2]) == (10, ["n11 big · cpu 55%", "n10 big · cpu 50%"])
    # Each needs 2.3 cores, so only the seven that ask for more have any idle.
    idle = browser.texts("#idle-cpu tbody tr")
    assert (len(idle), idle[0]) == (7, "w11 shop · StatefulSet · 1 pod 5.5 2 3.2")


def test_what_is_not_read_or_not_warm_yet_is_explained(fleet, serve, browser):
    _, config = fleet(small_world("a"))
    config["clusters"][0]["namespaces"] = ["shop"]
    exporter = serve(config=config | {"reclaim": {}})
    await_states(exporter, "up")
    browser.open(f"{exporter.url}/?cluster=a")
    of_nodes, *of_idle = browser.texts(".note")
    assert "figures of nodes are unknown" in of_nodes
    assert [text.split()[0] for text in of_idle] == ["Unknown"] * 2


def test_the_page_reloads_itself_only_while_a_cluster_is_starting(fleet, serve, browser):
    simulators, config = fleet(World("a"))
    simulators["a"].inject(hang, "pods")
    exporter = serve(config=config)
    browser.open(exporter.url)
    assert browser.texts("article") == ["a starting Reading its pods and nodes…"]
    simulators["a"].heal()
    simulators["a"].cut("pods")
    eventually(lambda: browser.texts("article"), equals=["a up 0 nodes 0 pods It has no nodes."])
    assert browser.texts("meta[http-equiv]") == []


def test_a_bad_config_and_a_cluster_that_is_listed_twice_are_announced(fleet, serve):
    first, second = small_world("a"), small_world("a")
    second.name = "b"
    exporter = serve(config=fleet(first, second)[1])
    eventually(lambda: "b has the same nodes as a" in exporter.get("/").text)
    assert "a config file is bad" not in exporter.get("/").text
    exporter.write_config({"no_such_key": 1})
    eventually(lambda: "a config file is bad" in exporter.get("/").text)


def test_hostile_names_stay_text_and_their_links_work(fleet, serve, browser):
    hostile = "../\"'><u>x</u><script>document.title='ran'</script>{{7*7}}&cluster=#é+%41" + "w" * 80
    world = World("a")
    node = objects.node(hostile, {"cpu": "10", "memory": "40Gi", hostile: "1"}, labels={POOL: hostile})
    world.put(node)
    world.node_usage[hostile] = objects.usage(2, GI)
    add_pod(world, hostile, node=hostile)
    _, config = fleet(world)
    config["clusters"][0] |= {"rename": {"a": hostile}, "labels": {"env": hostile}}
    exporter = serve(config=config)
    await_figures(exporter, hostile)

    browser.open(exporter.url, width=360)
    assert browser.texts("article h2 a") == [hostile]
    assert (browser.texts("u, script"), browser.evaluate(OVERFLOWS)) == ([], False)
    browser.click("article h2 a")
    for place in ("h1", ".labels", ".gauges", "#pools", "#nodes", "#idle-cpu"):
        assert hostile in browser.texts(place)[0]
    assert browser.evaluate("document.title") == f"{hostile} · kubecap"
    assert (browser.texts("u, script"), browser.evaluate(OVERFLOWS)) == ([], False)
    assert fetch(browser.evaluate("document.querySelector('a[href^=metrics]').href")).status == 200

    unknown = exporter.get("/?cluster=%3Cu%3E")
    assert (unknown.status, "<u>" in unknown.text) == (404, False)


def test_it_works_under_a_proxys_prefix_at_any_width_and_in_both_schemes(serve, browser):
    exporter = serve("--demo")
    await_states(exporter, "up", "up", "up")

    async def relay(request):
        return web.Response(
            body=exporter.get(request.path_qs.removeprefix("/proxy")).body, content_type="text/html"
        )

    proxy = web.Application()
    proxy.router.add_get("/proxy/", relay)
    brightness = "getComputedStyle(document.body).%s.match(/\\d+/)[0] > 128"
    with serving([proxy]) as [url]:
        for width, scheme in [(360, "dark"), (800, "light"), (1600, "dark")]:
            browser.open(f"{url}/proxy/", width=width, scheme=scheme)
            for link in ("article h2 a", ".back"):
                browser.click(link)
                links = browser.evaluate("[...document.links].map(link => link.href)")
                assert {each.startswith(f"{url}/proxy/") for each in links} == {True}
                assert not browser.evaluate(OVERFLOWS)
            assert browser.evaluate(brightness % "backgroundColor") == (scheme == "light")
            assert browser.evaluate(brightness % "color") == (scheme == "dark")


def test_half_a_percent_rounds_up_as_in_allocations(fleet, serve):
    world = World("a")
    add_node(world, "n")
    add_pod(world, "w", node="n", cpu="1250m")
    exporter = serve(config=fleet(world)[1])
    await_figures(exporter, "a")
    assert ">13%<" in exporter.get("/").text
