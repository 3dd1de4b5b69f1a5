import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.kube.kinds.table import POD_USAGE
from exporter.model.records import Unreadable
from tests.model.test_quantity import SCALES
from tests.support.offline import NOW, pod_sample


def read(cpu, memory):
    store = {}
    POD_USAGE.put(store, json.dumps(pod_sample("a", at=NOW, app=(cpu, memory))).encode())
    return store["default/a"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, 10**12), st.sampled_from([*"num", ""]), st.sampled_from(["Ki", "Mi", "k", "m", ""]))
def test_usage_is_nanocores_and_bytes_in_any_unit(number, cpu_unit, memory_unit):
    sample = read(f"{number}{cpu_unit}", f"{number}{memory_unit}")
    assert sample.cpu == number * SCALES[cpu_unit] * 10**9
    assert sample.memory == math.ceil(number * SCALES[memory_unit])


@pytest.mark.parametrize(("cpu", "memory"), [("-1n", "1Ki"), ("1n", "-1Ki"), ("n", "1Ki")])
def test_usage_that_is_no_amount_is_unreadable(cpu, memory):
    assert read(cpu, memory) == Unreadable("pod_usage", "default/a")


def test_the_usual_units_take_fractions_too():
    assert read("0100n", "1.5Ki").memory == 1536


@pytest.mark.parametrize(
    "odd", [{"containers": 7}, pod_sample("odd", app=("1K", "1"))], ids=["type", "amount"]
)
@pytest.mark.parametrize("place", range(3))
def test_an_odd_item_costs_a_page_only_that_item(odd, place):
    items = [pod_sample(name, at=NOW, app=(cpu, "1Ki")) for name, cpu in (("a", "1n"), ("b", "2n"))]
    items.insert(place, pod_sample("odd", at=NOW) | odd)
    store = {}
    POD_USAGE.put_page(store, json.dumps({"items": items}).encode())
    assert store.pop("default/odd") == Unreadable("pod_usage", "default/odd")
    assert {key: sample.cpu for key, sample in store.items()} == {"default/a": 1, "default/b": 2}
