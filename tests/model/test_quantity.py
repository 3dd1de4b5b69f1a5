import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.model.quantity import parse_nanos, round_up

SCALES = {
    "n": Fraction(1, 10**9),
    "u": Fraction(1, 10**6),
    "m": Fraction(1, 1000),
    "": 1,
    "k": 10**3,
    "M": 10**6,
    "G": 10**9,
    "T": 10**12,
    "P": 10**15,
    "E": 10**18,
    "Ki": 2**10,
    "Mi": 2**20,
    "Gi": 2**30,
    "Ti": 2**40,
    "Pi": 2**50,
    "Ei": 2**60,
    "e3": 1000,
    "E3": 1000,
    "e+2": 100,
    "e-4": Fraction(1, 10**4),
    "E-12": Fraction(1, 10**12),
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("250u", "0.00025"),
        ("1k", 1000),
        (".5", "0.5"),
        ("5.", 5),
        ("+1", 1),
        ("1E", 10**18),
        ("1E3", 1000),
        ("1.1Gi", "1181116006.4"),
        ("1181116006400m", "1181116006.4"),
        ("0.1n", "0.000000001"),
    ],
)
def test_reads_each_form_exactly(text, value):
    assert parse_nanos(text) == Fraction(value) * 10**9


@pytest.mark.parametrize(
    "text",
    ["1K", "1 Gi", "1_000", "NaN", "", ".", "Gi", "-1", "1mm", "1e", "1e" + "9" * 11, "\u0661", "1\n"],
)
def test_refuses_what_is_no_quantity(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_nanos(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.from_regex(r"\+?[0-9]{1,12}(\.[0-9]{0,12})?", fullmatch=True), st.sampled_from(sorted(SCALES)))
def test_agrees_with_fractions(number, suffix):
    assert parse_nanos(number + suffix) == math.ceil(
        min(Fraction(number) * SCALES[suffix], 2**63 - 1) * 10**9
    )


def test_rounds_up_to_millicores_and_whole_units():
    assert round_up({"cpu": 1, "memory": 10**9 + 1, "gpu": 10**9}) == {"cpu": 10**6, "memory": 2, "gpu": 1}
