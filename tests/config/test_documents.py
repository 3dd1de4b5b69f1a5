"""The reader of YAML, and errors for any schema."""

import io
import json
from typing import Annotated, Literal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Meta

from exporter.config import disk
from exporter.config.documents import as_yaml_type, convert, parse
from exporter.config.values import Duration, Section
from exporter.config.yaml_reader import read_yaml
from exporter.errors import FileError
from tests.support.process import run
from tests.support.tools import tool

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
TEXT = st.text(max_size=6) | st.sampled_from(["null", "~", "1.10", "no", "<<", "- a", "a: b", "a\n"])
DATA = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3)
)


@seeded
@given(DATA, st.booleans(), st.booleans())
def test_what_pyyaml_writes_is_read_back(data, flow, strict):
    document = {"once": data, "aliased": data}
    content = yaml.dump(document, Dumper=yaml.CSafeDumper, default_flow_style=flow).encode()
    assert list(read_yaml(content, "f", strict=strict)) == [document]


@settings(seeded, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"[]{}:,-?|'\"#\n\t ", "a", "&a ", "*a ", "<<: ", "!!binary ", "---"]), max_size=9
    )
)
def test_any_text_is_data_or_an_error_with_a_line(pieces):
    try:
        json.dumps(list(read_yaml("".join(pieces).encode(), "f", strict=False)))
    except FileError as error:
        assert error.line  # noqa: PT017 - either outcome is right


@pytest.mark.slow
def test_odd_yaml_means_what_it_does_to_kubectl(tmp_path):
    content = """\
apiVersion: v1
kind: Odd
metadata: {name: a, labels: {b: c}}
twice: {a: first, a: last}
anchors: [&a {x: 1}, &a {x: 2, z: 2}, *a]
merged: [{x: 0, <<: *a}, {<<: *a, x: 0}, {<<: [{x: 1}, *a]}]
tagged: [!mine a, !!str null, !!binary aGk=, !mine {a: b}]
typed: [010, 0x10, 0o10, 0b11, 1_000, +5, .5, 5., 1e3, yes, Off, y, 1:30, 2024-01-01, =, '7', 1Gi, ~]
"""
    done = run([tool("kubectl"), "label", "--local", "-f-", "b=c", "-ojson"], tmp_path, stdin=content)
    [ours] = read_yaml(content.encode(), "f", strict=False, unquoted=as_yaml_type)
    assert ours == json.loads(done.stdout)


class Inner(Section, frozen=True):
    size: Annotated[int, Meta(gt=0)]
    every: Duration = Duration("1s")
    on: bool = False

    def __post_init__(self):
        if self.size == 13:
            raise ValueError("size is unlucky - at `$.elsewhere`")


class Outer(Section, frozen=True):
    many: tuple[Inner, ...] = ()
    maybe: Inner | None = None
    prices: dict[str, float | dict[Literal["spot"], float]] = {}


@pytest.mark.parametrize(
    ("content", "place", "problem"),
    [
        ("many: [{size: 1}, {size: 0}]", "many[1].size", "expected a whole number > 0"),
        ("many: [{size: 1, on: yes}, {}]", "many[1]", "missing the key `size`"),
        ("maybe: {size: 13, on: yes}", "maybe", "size is unlucky - at `$.elsewhere`"),
        ("maybe: {size: 1, on: perhaps}", "maybe.on", "expected true or false"),
        ("maybe: {size: 1, every: 1_0}", "maybe.every", "'1_0' is not a duration such as 15s, 1m30s or 2h"),
        ("maybe: {sise: 1}", "maybe", "unknown key 'sise'; did you mean 'size'?"),
        ("maybe: 1", "maybe", "expected keys with values, got a single value"),
        ("prices: {m6i.large: no}", "prices[m6i.large]", "expected a number or keys with values"),
        ("prices: {a: {spot: x}}", "prices[a][spot]", "expected a number"),
        ("prices: {a: {sport: 1}}", "prices[a][sport]", "expected one of spot"),
        ("prices: {'me:hunter2': []}", "prices[...]", "expected a number or keys with values, got a list"),
    ],
)
def test_an_error_has_its_place_and_problem_as_fields(content, place, problem):
    with pytest.raises(FileError) as caught:
        parse(content.encode(), Outer, "f")
    assert (caught.value.origin, caught.value.place, caught.value.problem) == ("f", place, problem)


def test_booleans_and_numbers_may_be_spelt_as_in_yaml():
    assert convert({"many": [None, {"size": "1_000", "on": "Yes"}], "maybe": None}, Outer, "f") == Outer(
        (Inner(1000, on=True),)
    )


@pytest.mark.parametrize("known_size", [0, 10, 2**20])
def test_a_stream_is_read_whole_up_to_the_limit(known_size):
    content = bytes(range(256)) * 4096
    assert disk.read_stream(io.BytesIO(content), "f", 2**20, known_size) == content
    with pytest.raises(FileError, match="f: larger than the limit of 1 MiB"):
        disk.read_stream(io.BytesIO(content + b"!"), "f", 2**20, known_size)
