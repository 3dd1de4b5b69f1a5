import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.kube.kinds.table import POD_USAGE
from exporter.model.records import Unreadable
from exporter.model.samples import Sample, Samples, joined
from tests.model.test_quantity import SCALES
from tests.support.offline import NOW, pod_sample

BEYOND_ANY_MACHINE = 2**53


def read(cpu, memory):
    store = POD_USAGE.new_store()
    POD_USAGE.put(store, json.dumps(pod_sample("a", at=NOW, app=(cpu, memory))).encode())
    return store.unreadable[0] if store.unreadable else store["default/a"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, 10**12), st.sampled_from([*"num", ""]), st.sampled_from(["Ki", "Mi", "k", "m", ""]))
def test_usage_is_nanocores_and_bytes_in_any_unit(number, cpu_unit, memory_unit):
    sample = read(f"{number}{cpu_unit}", f"{number}{memory_unit}")
    assert sample.cpu == min(number * SCALES[cpu_unit] * 10**9, BEYOND_ANY_MACHINE)
    assert sample.memory == min(math.ceil(number * SCALES[memory_unit]), BEYOND_ANY_MACHINE)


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
    store = POD_USAGE.new_store()
    POD_USAGE.put_page(store, json.dumps({"items": items}).encode())
    assert store.unreadable == [Unreadable("pod_usage", "default/odd")]
    assert {key: sample.cpu for key, sample in store.items()} == {"default/a": 1, "default/b": 2}


_containers = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 99), st.integers(0, 99)), min_size=1)
_steps = st.lists(st.tuples(st.sampled_from("wxyz"), st.none() | _containers), max_size=8)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(_steps, max_size=3))
def test_samples_that_are_put_dropped_and_joined_read_as_a_dict_would(parts):
    stores, expected = [], {}
    for steps in parts:
        store, plain = Samples(), {}
        for time, (key, containers) in enumerate(steps):
            if containers is None:
                store = store.without([key])
                plain.pop(key, None)
            else:
                _, cpu, memory = zip(*containers, strict=True)
                plain[key] = Sample(time, sum(cpu), sum(memory), tuple(containers), f"{time}s")
                store.put(key, plain[key])
        stores.append(store)
        expected |= plain
    whole = joined(stores)
    assert dict(whole) == expected
    assert set(whole.above(90, 120)) == {k for k, s in expected.items() if s.cpu > 90 or s.memory > 120}
