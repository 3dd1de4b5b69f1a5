"""Prices, and who pays them."""

import random

import pytest

from exporter.capacity.cost import in_currency, monthly, price_findings, tariffs
from exporter.capacity.cost_shares import namespace_charges, of_nodes
from exporter.config.documents import parse
from exporter.config.prices import MONEY
from exporter.config.settings import Settings
from exporter.errors import InputError
from exporter.model.quantity import total
from tests.support import manifests
from tests.support.autoscaling import claiming
from tests.support.manifests import pod
from tests.support.offline import OfflineCluster, changed, pod_sample, scrape_of

GPU = "nvidia.com/gpu"
RATES = {"cpu": "0.03", "memory": "0.005"}  # so that 4 cores and 16Gi are 0.12 and 0.08
TYPES = {"m": "0.4", "g": {"on-demand": "1", "spot": "0.25"}}


def node(name, kind=None, *, price=None, labels=None, **fields):
    labels = (labels or {}) | ({"node.kubernetes.io/instance-type": kind} if kind else {})
    made = manifests.node(name, labels=labels, **fields)
    return changed(made, "metadata", annotations={} if price is None else {"kubecap/hourly-price": price})


def assessed(*objects, down=(), **prices):
    return OfflineCluster(prices=prices).report(*objects, down=down).assessment


def price_of(manifest, **prices):
    return next((in_currency(each.price) for each in tariffs(assessed(manifest, **prices)).values()), None)


SPOT = {"karpenter.sh/capacity-type": "spot"}


@pytest.mark.parametrize(
    ("manifest", "listed_only", "with_rates"),
    [
        (node("a", "m"), 0.4, 0.4),
        (node("a", "m", labels=SPOT), 0.4, 0.4),
        (node("a", "g"), 1, 1),
        (node("a", "g", labels=SPOT), 0.25, 0.25),
        (node("a", "g", labels={"karpenter.sh/capacity-type": "reserved"}), None, 0.2),
        (node("a", "m", price="2.5"), 2.5, 2.5),
        (node("a", "m", price="0"), 0, 0),
        (node("a", "m", price="$2.50"), None, None),
        (node("a", "m", price="-1"), None, None),
        (node("a", "other"), None, 0.2),
        (node("a", extra={GPU: "2"}), None, 2.1),
        (node("a", extra={GPU: "8"}, labels={f"{GPU}.replicas": "4"}), None, 2.1),
        (node("a", extra={"example.com/fuse": "1000"}), None, 0.2),
        (node("a", cpu="0", memory="0"), None, None),
        (node("a", "m", cpu="0", memory="0"), 0.4, 0.4),
    ],
)
def test_the_annotation_beats_the_type_and_that_beats_the_rates(manifest, listed_only, with_rates):
    assert price_of(manifest, instance_types=TYPES) == listed_only
    assert price_of(manifest, instance_types=TYPES, rates=RATES) == with_rates


def test_default_rates_follow_the_rate_of_cpu_into_another_currency():
    gpu_node = node("a", cpu="1", memory="1Gi", extra={GPU: "1"})
    assert price_of(gpu_node, currency="JPY", rates={"cpu": "3.1611"}) == 98.5848


def test_a_month_has_730_hours():
    assert monthly(MONEY // 10) == 73


def test_a_pod_pays_for_the_larger_of_its_request_and_its_usage():
    asks = {"requests": {"cpu": "1", "memory": "4Gi"}, "node": "a"}
    scrape = scrape_of(
        node("a", "m"),
        pod("web-0", namespace="shop", owner=("StatefulSet", "web"), **asks),
        pod_sample("web-0", namespace="shop", app=("2", "1Gi")),
        pod("unsampled", namespace="lab", **asks),
        pod("waits", namespace="queue", requests={"cpu": "1"}),
        prices={"instance_types": TYPES, "rates": RATES, "currency": "EUR"},
        reclaim={"warm_up": "0s", "margin_percent": 0},
    )
    for level in ("cluster", "pool", "node"):
        assert scrape.by(f"kubecap_{level}_cost", "resource") == {"cpu": 0.24, "memory": 0.16}
    for level in ("namespace", "workload"):
        assert scrape.by(f"kubecap_{level}_cost", "namespace", "resource") == {
            ("shop", "cpu"): 0.12,
            ("shop", "memory"): 0.04,
            ("lab", "cpu"): 0.06,
            ("lab", "memory"): 0.04,
        }
        idle = scrape.by(f"kubecap_{level}_idle_cost", "namespace", "resource")
        assert idle == {("shop", "cpu"): 0, ("shop", "memory"): 0.03}
    for level in ("cluster", "pool"):
        assert scrape.by(f"kubecap_{level}_unallocated_cost", "resource") == {"cpu": 0.06, "memory": 0.08}
    assert scrape.value("kubecap_cluster_unpriced_nodes") == 0
    assert scrape.value("kubecap_cluster_currency_info", currency="EUR") == 1


def test_pods_never_pay_more_than_their_node():
    scrape = scrape_of(
        node("a"),
        pod("hot", namespace="hot", node="a"),
        pod_sample("hot", namespace="hot", app=("4", "1Mi")),
        pod("cold", namespace="cold", node="a", requests={"cpu": "2"}),
        prices={"rates": RATES},
    )
    assert scrape.by("kubecap_namespace_cost", "namespace", resource="cpu") == {"hot": 0.08, "cold": 0.04}
    assert scrape.value("kubecap_cluster_unallocated_cost", resource="cpu") == 0


def test_a_time_slice_costs_its_part_of_a_gpu():
    scrape = scrape_of(
        node("a", extra={GPU: "4"}, labels={f"{GPU}.replicas": "4"}),
        pod("p", node="a", requests={GPU: "1"}),
        prices={"rates": RATES | {GPU: "2"}},
    )
    assert scrape.value("kubecap_namespace_cost", resource=GPU) == 0.5
    assert scrape.value("kubecap_cluster_unallocated_cost", resource=GPU) == 1.5


def cost_families(scrape):
    return {name.removeprefix("kubecap_") for name in scrape.names if "cost" in name or "priced" in name}


def test_what_is_unknown_is_absent():
    objects, prices = (node("a", "m"), pod("p", node="a")), {"instance_types": TYPES}
    assert not cost_families(scrape_of(node("a", price="1"), pod("p", node="a")))
    assert not cost_families(scrape_of(*objects, prices=prices, down=["nodes"]))
    of_nodes_alone = {"cluster_cost", "pool_cost", "node_cost", "cluster_unpriced_nodes"}
    assert cost_families(scrape_of(*objects, prices=prices, down=["pods"])) == of_nodes_alone
    unpriced = scrape_of(*objects, prices={})
    assert cost_families(unpriced) == {"cluster_unpriced_nodes"}
    assert unpriced.value("kubecap_cluster_unpriced_nodes") == 1


def random_cluster(rng):
    objects = []
    for name in "abcde":
        size = {"cpu": f"{rng.randint(1, 9000)}m", "memory": str(rng.randint(1, 2**36))}
        price = rng.choice([None, None, "0", "junk", f"{rng.random():.7f}"])
        extra = {GPU: str(rng.randint(0, 7))}
        objects.append(node(name, rng.choice(["m", "g", "x"]), price=price, extra=extra, **size))
    for number in range(rng.randint(0, 40)):
        where = {"namespace": f"n{rng.randrange(4)}"}
        asks = {
            "cpu": f"{rng.randint(0, 999)}m",
            "memory": str(rng.randint(0, 2**33)),
            GPU: rng.choice("001"),
        }
        objects.append(pod(f"p{number}", node=rng.choice("abcdez"), requests=asks, **where))
        if rng.random() < 0.8:
            used = (f"{rng.randint(0, 2 * 10**9)}n", str(rng.randint(0, 2**33)))
            objects.append(pod_sample(f"p{number}", app=used, **where))
    return objects


@pytest.mark.parametrize("seed", range(40))
def test_namespaces_and_unallocated_add_up_to_the_nodes(seed):
    assessment = assessed(
        *random_cluster(random.Random(seed)), instance_types=TYPES, rates=RATES if seed % 2 else {}
    )
    nodes = assessment.nodes
    shares = [each.cost for each in namespace_charges(assessment).values()]
    shares.append(of_nodes(assessment, nodes, unallocated=True))
    assert total(shares) == of_nodes(assessment, nodes)
    assert sum(total(shares).values()) == sum(each.price for each in tariffs(assessment).values())
    assert all(money >= 0 for share in shares for money in share.values())


def test_check_names_nodes_with_no_price_and_types_with_no_node():
    types = TYPES | {"m6i.2xlrge": "1"}
    east = assessed(node("a", "m"), node("b", "x"), node("c", price="1,5"), instance_types=types)
    west = assessed(node("d", "g"), instance_types=types)
    assert price_findings({"east": east, "west": west}) == [
        "east: no price for c: the annotation kubecap/hourly-price is not a number such as 0.384",
        "east: no price for b: x (on-demand) is not in instance_types",
        "no node has these listed instance types: m6i.2xlrge",
    ]
    assert price_findings({"west": west, "dark": assessed(down=["nodes"], instance_types=types)}) == []


@pytest.mark.parametrize(
    ("prices", "named"),
    [
        ("instance_types: {m: -0.4}", "m: '-0.4' is not a price"),
        ("instance_types: {m: {spot: nan}}", "m: 'nan' is not a price"),
        ("instance_types: {m: '0,384'}", "'0,384' is not a price"),
        ("instance_types: {m: {ondemand: 1}}", "ondemand"),
        ("instance_type: {m: 1}", "instance_types"),
        ("rates: {memroy: 1}", "memroy"),
        ("rates: {cpu: 30m}", "cpu: '30m' is not a price"),
        ("currency: $", "such as USD"),
        ("{currency: JPY, rates: {memory: 1}}", "rates must have cpu"),
    ],
)
def test_a_mistake_in_the_prices_is_named(prices, named):
    with pytest.raises(InputError) as error:
        parse(f"prices:\n  {prices}".encode(), Settings, "test")
    assert named in str(error.value)


@pytest.mark.parametrize(
    ("rates", "priced"), [({}, {"listed", "plain"}), ({"dra:a.example": "1"}, {"listed"})]
)
def test_rates_give_no_price_where_dra_devices_may_be_hidden(rates, priced):
    holders = [pod(name, node=name, **claiming("c")) for name in ("listed", "holds")]
    objects = (node("listed", "m"), node("holds"), node("plain"), *holders)
    report = assessed(*objects, down=["resourceslices"], instance_types={"m": "1"}, rates=RATES | rates)
    assert tariffs(report).keys() == priced
    assert "rates need a count of DRA devices" in price_findings({"c": report})[0]
