"""The pages, in a real browser, used as an on-call engineer would."""

import html
import re
from urllib.parse import urlencode

import pytest
from aiohttp import web

from exporter.demo import objects
from exporter.demo.server import serving
from exporter.demo.world import World
from tests.support import manifests
from tests.support.control_plane import write_kubeconfig
from tests.support.kubecap import Kubecap
from tests.support.simulator import refuse
from tests.support.waiting import eventually
from tests.support.web import fetch
from tests.web.browser import Browser
from tests.web.worlds import GI, add_node, add_pod, small_world

POOL = "karpenter.sh/nodepool"
CPU = ".gauge[data-resource=cpu]"
OVERFLOWS = "[...document.querySelectorAll('html, .card')].some(box => box.scrollWidth > box.clientWidth)"
TIME_TO_LOOK_AGAIN = "document.dispatchEvent(new Event('visibilitychange'))"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def serving_worlds(fleet, serve):
    """An exporter that has all the figures of these worlds."""

    def serving_worlds(*worlds, **config):
        exporter = serve(config=fleet(*worlds)[1] | config)
        for world in worlds:
            await_figures(exporter, world.name)
        return exporter

    return serving_worlds


def await_figures(exporter, cluster):
    eventually(lambda: exporter.scrape().samples("kubecap_node_reclaimable", cluster=cluster))


def test_a_cluster_shows_its_figures_and_bars_as_long_as_their_shares(serving_worlds, browser):
    exporter = serving_worlds(small_world("a"))
    browser.open(f"{exporter.url}/?cluster=a")
    # Reclaimable: 10 cores, less a reserve of 2, the system's 1, and the pod's 1 with its margin of 15%.
    assert browser.texts(f"{CPU} > *") == [
        "CPU 10 cores allocatable",
        "Usage 2 · 20%",
        "Requests 4 · 40%",
        "Limits 12 · 120%",
        "6 schedulable 5.8 reclaimable",
    ]
    widths = "[...document.querySelectorAll('%s i')].map(e => e.offsetWidth / e.parentNode.offsetWidth)"
    assert browser.evaluate(widths % CPU) == pytest.approx([0.2, 0.4, 1], abs=0.02)
    assert (
        browser.evaluate("document.querySelector('.plot title').textContent") == "n1: 40% requested, 20% used"
    )
    assert {url.partition("?")[0] for url in browser.requested()} == {f"{exporter.url}/"}
    assert browser.complaints() == []


def test_usage_is_a_share_of_the_sampled_nodes_and_large_numbers_are_whole(serving_worlds, browser):
    world = small_world("a")
    add_node(world, "unsampled", cpu="40", used=None)
    add_node(world, "n2", cpu="990", used=(498, GI))
    browser.open(f"{serving_worlds(world).url}/?cluster=a")
    assert browser.texts(f"{CPU} > *")[:2] == ["CPU 1,040 cores allocatable", "Usage 500 · 50%"]


def test_failures_come_with_their_cause_and_unknown_is_never_zero(fleet, serve, browser):
    simulators, config = fleet(*map(small_world, ("well", "no-usage", "no-pods", "gone")))
    for source in ("node_usage", "pod_usage"):
        simulators["no-usage"].inject(refuse(404), source)
    simulators["no-pods"].inject(refuse(403), "pods")
    simulators["gone"].stop()
    exporter = serve(config=config)
    eventually(
        lambda: re.findall(r">(\d \w+)</span>", exporter.get("/").text),
        equals=["2 down", "1 partial", "1 up"],
    )
    browser.open(exporter.url)
    problems, rows = browser.texts("#summary .problem"), browser.rows("clusters")
    assert [text.partition(":")[0] for text in problems] == ["gone", "no-pods", "no-usage"]
    assert problems[0].count("connection refused") == 1
    assert "no permission to list pods (HTTP 403) grant that RBAC permission" in problems[1]
    assert "unknown" not in rows["well"]
    assert all("unknown" in rows[name] for name in ("gone", "no-pods", "no-usage"))
    assert not re.search(r" 0\b", rows["gone"] + rows["no-pods"])

    assert not rows["no-pods"].startswith("down 20%")  # its usage does not say how full it is

    for view in ("", "namespaces", "workloads"):
        text = exporter.get(f"/?cluster=no-usage&view={view}").text
        assert ("metrics-server is installed" in text, "warm_up" in text) == (True, False)
    for name in simulators:
        for view in re.findall(r"view=([\w-]+)", exporter.get("/").text):
            assert exporter.get(f"/?cluster={name}&view={view}").status == 200


def test_what_was_not_read_is_neither_none_nor_fixed(fleet, serve, browser):
    simulators, config = fleet(*map(small_world, ("well", "barred", "dies")))
    for source in ("resourcequotas", "cluster-autoscaler-status"):
        simulators["barred"].inject(refuse(403), source)
    exporter = serve(config=config)
    for name in simulators:
        await_figures(exporter, name)
    exporter.shows("kubecap_source_skipped", 1, cluster="barred", source="resourcequotas", reason="forbidden")
    eventually(lambda: "There are no quotas." in exporter.get("/?cluster=well&view=quotas").text)
    assert "Cannot tell, as the resourcequotas" in exporter.get("/?cluster=barred&view=quotas").text
    answer = exporter.get("/api/v1/explore?level=quotas&clusters=well,barred").json()
    assert answer["errors"] == ["barred: its ResourceQuotas are unknown"]

    def scaling():
        rows = exporter.get("/api/v1/explore?level=pools&clusters=well,barred").json()["rows"]
        return {row["cluster"]: row["facts"]["scaling"] for row in rows}

    eventually(scaling, equals={"barred": "unknown", "well": "fixed"})

    simulators["dies"].stop()
    exporter.shows("kubecap_source_up", 0, cluster="dies", source="pods")
    for cluster, text in (("well", "No pod waits."), ("dies", "Cannot tell"), ("", "that could be read")):
        assert text in exporter.get(f"/?cluster={cluster}&view=pending").text
    browser.open(f"{exporter.url}/?q=down")
    assert list(browser.rows("clusters")) == ["dies"]


def test_costs_keep_their_currency_and_say_what_they_miss(fleet, serve, browser):
    euros, dollars = small_world("euros"), small_world("dollars")
    add_node(dollars, "listed", labels={"node.kubernetes.io/instance-type": "big"})
    add_pod(dollars, "db", node="listed")
    _, config = fleet(euros, dollars)
    [entry] = config["clusters"]
    config["clusters"] = [
        entry | {"contexts": ["euros"], "prices": {"currency": "EUR", "rates": {"cpu": 1, "memory": 0}}},
        entry | {"contexts": ["dollars"], "prices": {"instance_types": {"big": 1}}},
    ]
    exporter = serve(config=config)
    for name in ("euros", "dollars"):
        await_figures(exporter, name)
    browser.open(exporter.url)
    rows = browser.rows("clusters")
    assert rows["euros"].endswith(" 0 7,300 EUR")
    assert rows["dollars"].endswith(" at least 730 USD")
    browser.follow("Namespaces")
    assert browser.rows("namespaces")["shop"].endswith(" 3 unknown unknown")
    assert browser.texts("#namespaces .note")[0].startswith("dollars: no price for n1")


def test_a_search_finds_the_labels_and_devices_that_a_row_shows(demo, browser):
    for view, words, names in [
        ("clusters", "region=eu-west", ["prod-eu"]),
        ("namespaces", "team=payments", ["checkout"]),
        ("pools", "gpu", ["inference", "research", "training"]),
    ]:
        browser.open(f"{demo.url}/?{urlencode({'view': view.replace('clusters', ''), 'q': words})}")
        assert sorted(browser.rows(view)) == names


def test_an_open_page_turns_down_with_a_real_cluster_and_says_when_kubecap_is_gone(
    start_plane, serve, browser, tmp_path
):
    plane = start_plane()
    plane.create(manifests.node("n"), manifests.pod("p", node="n", requests={"cpu": "1"}))
    exporter = serve(f"--kubeconfig={write_kubeconfig(tmp_path / 'k', real=plane.context())}")
    exporter.shows("kubecap_cluster_up", 1)
    browser.open(exporter.url)
    assert browser.rows("clusters")["real"].startswith("up 25% cpu")
    opened_at = browser.texts("#clock")

    plane.kill()
    eventually(lambda: browser.rows("clusters")["real"].startswith("down as of"))
    assert browser.evaluate("getComputedStyle(document.querySelector('tbody tr')).filter") == "grayscale(1)"
    assert re.search(r"last confirmed \d+ s ago", browser.texts("#old")[0])
    assert browser.texts("#clock") != opened_at
    assert browser.evaluate("document.title").startswith("1 down")

    assert browser.evaluate("lost.hidden")
    exporter.stop()
    browser.evaluate(TIME_TO_LOOK_AGAIN)
    eventually(lambda: browser.evaluate("lost.hidden"), equals=False)


def test_each_pool_counts_its_free_gpus_whatever_other_devices_it_has(serving_worlds, browser):
    world = small_world("a")
    for name in ("full", "spare"):
        devices = {"devices.kubevirt.io/kvm": "1k", "nvidia.com/gpu": "6"}
        world.put(objects.node(name, {"cpu": "8", **devices}, labels={POOL: name}))
    world.put(
        objects.run(objects.pod("ml", "p", [objects.container("app", {"nvidia.com/gpu": "6"})]), "full")
    )
    browser.open(serving_worlds(world).url)
    assert "6 of 12 nvidia.com/gpu" in browser.rows("clusters")["a"]
    browser.follow("Pools")
    rows = browser.rows("pools")
    assert ("100% nvidia.com/gpu" in rows["full"], "0 of 6 nvidia.com/gpu" in rows["full"]) == (True, True)
    assert ("6 of 6 nvidia.com/gpu" in rows["spare"], "kvm" in rows["spare"]) == (True, False)
    browser.follow("Devices free")
    assert list(browser.rows("pools")) == ["spare", "full", "none"]


def test_one_node_of_300_is_found_by_heat_state_search_sort_or_page_and_by_keyboard(serving_worlds, browser):
    world = small_world("a")
    for number in range(297):
        add_node(world, f"node-{number:03}")
    add_node(world, "hot", used=(10.1, GI))
    objects.cordon(closed := objects.node("closed", {"cpu": "10"}))
    world.put(closed)
    browser.open(f"{serving_worlds(world).url}/?cluster=a&view=nodes")
    assert next(iter(browser.rows("nodes").items()))[0] == "hot"
    assert "101% cpu used" in browser.rows("nodes")["hot"]
    browser.follow("Node")
    browser.follow("Next")
    assert list(browser.rows("nodes")) == [f"node-{number:03}" for number in range(47, 97)]

    for key in "/E-123":
        browser.press(key)
    eventually(lambda: list(browser.rows("nodes")), equals=["node-123"])
    browser.open(browser.evaluate("location.href"))
    assert list(browser.rows("nodes")) == ["node-123"]
    browser.follow("1 cordoned")
    assert list(browser.rows("nodes")) == ["closed"]

    for _ in range(40):
        browser.press("Tab")
        if browser.evaluate("document.activeElement.innerText") == "closed":
            break
    browser.evaluate(f"window.before = document.activeElement; {TIME_TO_LOOK_AGAIN}")
    eventually(lambda: browser.evaluate("!before.isConnected"))
    browser.press("Enter")
    eventually(lambda: browser.texts("h1"), equals=["closed"])


def test_the_most_wasteful_namespace_across_clusters_leads_down_to_its_pods(serving_worlds, browser):
    east, west = small_world("east"), small_world("west")
    add_pod(east, "large", namespace="blog", cpu="6")
    west.put(objects.run(objects.pod("shop", "bare", [objects.container("app", {"cpu": "1"})], age=5), "n1"))
    browser.open(serving_worlds(east, west).url)
    browser.follow("Namespaces")
    # Requests, usage, idle and pods.
    assert [(name, text.split()[-4:]) for name, text in browser.rows("namespaces").items()] == [
        ("shop", ["9", "2", "5.7", "3"]),
        ("blog", ["6", "1", "4.8", "1"]),
    ]
    browser.follow("shop")
    assert browser.texts("#workloads tbody a") == ["web", "web", "Pods with no controller"]
    browser.follow("web")
    browser.follow("web-0")
    assert (browser.texts("h1"), list(browser.rows("pods"))) == (["n1"], ["large-0", "web-0"])


def test_a_pending_pod_leads_to_its_size_its_wait_and_what_would_help(serving_worlds, browser):
    world = small_world("a")
    world.put(objects.pod("shop", "huge", [objects.container("app", {"cpu": "64"})], age=600))
    browser.open(serving_worlds(world, small_world("b")).url)
    browser.click("#clusters a.high")
    row = browser.rows("pending")["huge"]
    assert "1 waiting 10 min 64 cpu smaller requests, or a larger node" in row
    browser.follow("kubecap")
    browser.follow("Pending")
    assert browser.rows("pending") == {"Pods with no controller": "a · shop · Pod 1 waiting 10 min 64 cpu"}


def test_an_outage_names_who_would_wait_and_a_drain_what_it_would_save(serving_worlds, browser):
    world = small_world("a")
    add_node(world, "small", cpu="2")
    exporter = serving_worlds(world, prices={"rates": {"cpu": "0.1", "memory": "0"}})
    exporter.shows("kubecap_cluster_stranded_pods", 1, loss="node", cause="room")
    browser.open(f"{exporter.url}/?view=what-if")
    assert "node n1 1 pod must move 1 pod would wait" in browser.rows("outages")["a"]
    browser.follow("a")
    assert "4 cpu 8Gi memory for lack of room too little cpu" in browser.rows("stranded")["web"]
    browser.follow("spare nodes are drained")
    rows = browser.rows("nodes")
    assert (rows["small"], "shop/web-0" in rows["n1"]) == ("none yes 0 pods would move 146 USD", True)
    assert "which saves 146 USD a month" in browser.texts(".facts li")
    browser.follow("Cost")
    assert {name: text.split()[-2] for name, text in browser.rows("costs").items()} == {
        "Unallocated": "584",
        "shop": "292",
    }


def test_a_bad_config_and_a_cluster_that_is_listed_twice_are_announced(serving_worlds):
    twins = small_world("a"), small_world("a")
    twins[1].name = "b"
    exporter = serving_worlds(*twins)
    exporter.config_path.write_text("detial: pod")
    eventually(lambda: "a config file is bad" in exporter.get("/").text)
    assert "b has the same nodes as a" in exporter.get("/").text


def test_hostile_names_stay_text_and_their_links_work(fleet, serve, browser):
    hostile = "../\"'><u>x</u><script>document.title='ran'</script>{{7*7}}&cluster=#é+%41" + "w" * 80
    world = World("a")
    world.put(objects.node(hostile, {"cpu": "10", "memory": "40Gi", hostile: "1"}, labels={POOL: hostile}))
    world.node_usage[hostile] = objects.usage(2, GI)
    add_pod(world, hostile, node=hostile)
    _, config = fleet(world)
    config["clusters"][0] |= {"rename": {"a": hostile}, "labels": {"env": hostile}}
    exporter = serve(config=config)
    await_figures(exporter, hostile)

    browser.open(exporter.url, width=360)
    for table in ("clusters", "pools", "nodes", "pods"):
        assert (browser.texts("u, main script"), browser.evaluate(OVERFLOWS)) == ([], False)
        browser.click(f"#{table} tbody a")
        assert browser.texts("h1") == [hostile]
    assert browser.evaluate("document.title") == f"{hostile} · kubecap"
    assert fetch(browser.evaluate("document.querySelector('a[href^=metrics]').href")).status == 200


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("nope/x/y", 404),
        ("?cluster=%3Cu%3E", 404),
        ("?view=%3Cu%3E", 404),
        ("?view=pods&node=%3Cu%3E", 404),
        ("?page=-1", 400),
    ],
)
def test_a_wrong_link_has_a_way_back(demo, browser, path, status):
    answer = demo.get(f"/{path}")
    assert (answer.status, "<u>" in answer.text) == (status, False)
    browser.open(f"{demo.url}/{path}")
    browser.follow("See all clusters.")
    assert browser.texts("h1") == ["3 clusters"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Kubecap(tmp_path_factory.mktemp("demo"), "--demo") as exporter:
        eventually(lambda: "3 up" in exporter.get("/").text)
        yield exporter


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1130, "light")])
def test_every_view_works_under_a_proxys_prefix_at_any_width_and_in_both_schemes(
    demo, browser, width, scheme
):
    async def relay(request):
        return web.Response(
            body=demo.get(request.path_qs.removeprefix("/proxy")).body, content_type="text/html"
        )

    proxy = web.Application()
    proxy.router.add_get("/proxy/", relay)
    brightness = "getComputedStyle(document.body).%s.match(/\\d+/)[0] > 128"
    with serving([proxy]) as [url]:
        browser.open(f"{url}/proxy/", width=width, scheme=scheme)
        browser.follow("ml-us" if scheme == "dark" else "Clusters")
        for tab in browser.texts("nav a"):
            browser.follow(tab)
            links = browser.evaluate("[...document.links].map(link => link.href)")
            assert {each.startswith(f"{url}/proxy/") for each in links} == {True}
            assert not browser.evaluate(OVERFLOWS), tab
            assert not re.search(r"None|Undefined", browser.texts("main")[0]), tab
        assert browser.evaluate(brightness % "backgroundColor") == (scheme == "light")
        assert browser.evaluate(brightness % "color") == (scheme == "dark")


def test_every_column_of_every_view_sorts(demo):
    for view in set(re.findall(r"view=([\w-]+)", demo.get("/").text)) | {"pods"}:
        for link in re.findall(r'<th scope="col"[^>]*><a href="\./([^"]+)"', demo.get(f"/?view={view}").text):
            answer = demo.get(f"/{html.unescape(link)}")
            sort = re.search(r"sort=[^&]+", link)[0]
            assert re.search(rf'aria-sort="\w+"><a href="[^"]*{sort}&', answer.text), link
