import json
import random

import pytest

from exporter.capacity.assessment import assess
from exporter.capacity.fit import Fit, count_fits, fit
from exporter.config.settings import Settings
from exporter.files.saved import read_saved
from exporter.kube.kinds.scope import Scope
from exporter.model.selectors import Requirement, Toleration
from exporter.model.shape import Shape, Term
from tests.support.manifests import node, pod

CORE = 10**9
SMALL = {"cpu": CORE}


def hosts(*objects):
    content = json.dumps([*objects, pod("waits")]).encode()
    return assess(read_saved(content, "test").snapshot(Scope("c", Settings()).followed()), Settings()).nodes


def test_room_that_is_scattered_fits_nothing():
    names = [f"n{number}" for number in range(10)]
    cluster = hosts(*map(node, names), *(pod(name, node=name, requests={"cpu": "3"}) for name in names))
    assert count_fits(Shape({"cpu": 2 * CORE}), cluster) == 0
    assert count_fits(Shape(SMALL), cluster) == 10


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (Shape({"cpu": 2 * CORE}), Fit(1, "cpu")),
        (Shape({"cpu": CORE, "memory": 7 * 2**30}), Fit(2, "memory")),
        (Shape({"cpu": 0, "pods": 1}), Fit(4, "pods")),
        (Shape({"nvidia.com/gpu": 1}), Fit(0, "nvidia.com/gpu")),
        (Shape({"nvidia.com/gpu": 0}), Fit(4, "pods")),
        (Shape(SMALL, one_per_node=True), Fit(1, "one per node")),
    ],
)
def test_the_scarcest_resource_decides(shape, expected):
    [host] = hosts(node("n", pods="5"), pod("p", node="n", requests={"cpu": "1"}, limits={"cpu": "9"}))
    assert fit(shape, host) == expected


def test_a_node_out_of_slots_blames_the_slots():
    [host] = hosts(node("n", pods="1"), pod("p", node="n"))
    assert fit(Shape(SMALL), host) == Fit(0, "pods")


ZONE_A, ZONE_B = (Term((Requirement("zone", "In", (zone,)),)) for zone in "ab")
TAINT = {"key": "gpu", "value": "a100", "effect": "NoExecute"}


@pytest.mark.parametrize(
    ("spec", "rules", "refusal"),
    [
        ({"ready": False}, {}, "not ready"),
        ({"unschedulable": True}, {"tolerations": (Toleration(operator="Exists"),)}, "cordoned"),
        ({}, {"node_selector": {"zone": "b"}}, "node selector"),
        ({}, {"affinity": (ZONE_B,)}, "node affinity"),
        ({}, {"affinity": (ZONE_B, ZONE_A)}, ""),
        ({}, {"affinity": (Term(),)}, "node affinity"),
        (
            {},
            {"affinity": (Term(ZONE_A.labels, (Requirement("metadata.name", "NotIn", ("n",)),)),)},
            "node affinity",
        ),
        (
            {"taints": [TAINT]},
            {"tolerations": (Toleration("gpu", "Exists", effect="NoSchedule"),)},
            "taint gpu",
        ),
        ({"taints": [TAINT]}, {"tolerations": (Toleration("gpu", value="a100"),)}, ""),
        ({"taints": [TAINT | {"effect": "PreferNoSchedule"}]}, {}, ""),
    ],
)
def test_a_node_is_ruled_out_with_the_reason(spec, rules, refusal):
    [host] = hosts(node("n", labels={"zone": "a"}, **spec))
    found = fit(Shape(SMALL, **rules), host)
    assert (found.refusal, found.count) == (refusal, 0 if refusal else 4)


def test_a_node_with_an_unreadable_pod_is_not_counted():
    unknown, known = hosts(node("a"), node("b"), pod("odd", node="a", requests={"cpu": "1K"}))
    assert [count_fits(Shape(SMALL), each) for each in ([unknown], [unknown, known], [])] == [None, 4, 0]


@pytest.mark.parametrize("seed", range(20))
def test_each_pod_that_is_placed_leaves_room_for_one_fewer(seed):
    rng = random.Random(seed)
    millicores, mebibytes = rng.randint(100, 4000), rng.randint(100, 16000)
    shape = Shape({"cpu": millicores * 10**6, "memory": mebibytes * 2**20})
    empty = node("n", pods=str(rng.randint(1, 8)))
    count = count_fits(shape, hosts(empty))
    placed = [
        pod(f"p{n}", node="n", requests={"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"})
        for n in range(count)
    ]
    assert count > 0
    assert [count_fits(shape, hosts(empty, *placed[:n])) for n in range(count + 1)] == list(
        range(count, -1, -1)
    )
