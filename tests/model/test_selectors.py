import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.model.selectors import Requirement, Taint, Toleration, matches, parse_selector, tolerates

LABELS = {"app": "web", "example.com/tier": "3", "empty": ""}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("app=web", True),
        (" app == web , example.com/tier ", True),
        ("app!=web", False),
        ("missing!=web", True),
        ("app in (db, web)", True),
        ("app notin (db,web)", False),
        ("missing notin (a)", True),
        ("!app", False),
        ("!missing,empty=", True),
        ("missing=", False),
        ("example.com/tier>2,example.com/tier<4", True),
        ("example.com/tier>3", False),
        ("app>1", False),
    ],
)
def test_selects_as_kubectl_does(text, expected):
    assert matches(parse_selector(text), LABELS) is expected


@pytest.mark.parametrize("text", ["a=b,", ",a", "a b", "a in b", "a in (b", "=b", "a=b=c", "a>x", "!a=b"])
def test_refuses_a_malformed_selector(text):
    with pytest.raises(ValueError, match="label selector"):
        parse_selector(text)


WORDS = st.from_regex(r"[a-z][a-z0-9.-]{0,5}", fullmatch=True)
SETS = st.builds(Requirement, WORDS, st.sampled_from(["In", "NotIn"]), st.lists(WORDS, min_size=1).map(tuple))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(SETS, max_size=4))
def test_reads_back_what_was_written(selector):
    text = ", ".join(f"{r.key} {r.operator.lower()} ({' ,'.join(r.values)})" for r in selector)
    assert parse_selector(text) == tuple(selector)


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        (Toleration(operator="Exists"), True),
        (Toleration("gpu", "Exists"), True),
        (Toleration("gpu", value="a100"), True),
        (Toleration("gpu", value="t4"), False),
        (Toleration("gpu", "Exists", effect="NoExecute"), False),
        (Toleration("other", "Exists"), False),
    ],
)
def test_a_toleration_must_match_key_value_and_effect(toleration, expected):
    assert tolerates((toleration,), [Taint("gpu", "a100", "NoSchedule")]) is expected


@pytest.mark.parametrize(
    ("operator", "value", "covers"),
    [("Gt", "950", True), ("Gt", "900", False), ("Lt", "899", True), ("Lt", "low", False)],
)
def test_a_toleration_can_compare_the_taints_number(operator, value, covers):
    assert Toleration("sla", operator, "900").covers(Taint("sla", value, "NoSchedule")) is covers
