"""Label selectors, taints and tolerations."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

Labels = Mapping[str, str]
Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]

_KEY = r"[A-Za-z0-9][\w./-]*"
_VALUE = r"[\w.-]*"
_TERM = re.compile(
    rf"""\s*+(?:
        !\s*+(?P<absent>{_KEY})
      | (?P<key>{_KEY})(?:
            \s++(?P<set>in|notin)\s*+\((?P<values>[\w.,\s-]*+)\)
          | \s*+(?P<sign>==|=|!=)\s*+(?P<value>{_VALUE})
          | \s*+(?P<order>[<>])\s*+(?P<number>\d{{1,18}})
        )?
    )\s*+(?:,(?!\s*+$)|$)""",
    re.VERBOSE | re.ASCII,
)
_INTEGER = re.compile(r"[+-]?\d{1,18}", re.ASCII)


class Requirement(Struct, frozen=True, gc=False):
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def holds(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        return len(self.values) == 1 and _compares(value or "", self.operator, self.values[0])


def _compares(value: str, operator: str, bound: str) -> bool:
    """`Gt` and `Lt`, which hold only between integers."""
    if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(bound)):
        return False
    return int(value) > int(bound) if operator == "Gt" else int(value) < int(bound)


Selector = tuple[Requirement, ...]


def parse_selector(text: str) -> Selector:
    """The syntax of `kubectl -l`. Raises ValueError."""
    text = text.strip()
    requirements = []
    position = 0
    while position < len(text):
        term = _TERM.match(text, position)
        if term is None:
            raise ValueError(
                f"cannot read the label selector at {text[position:][:40]!r}; "
                "expected terms such as a=b, a!=b, a in (b,c), a or !a"
            )
        requirements.append(_requirement(term))
        position = term.end()
    return tuple(requirements)


def _requirement(term: re.Match[str]) -> Requirement:
    if term["absent"]:
        return Requirement(term["absent"], "DoesNotExist")
    if term["set"]:
        values = tuple(value.strip() for value in term["values"].split(","))
        return Requirement(term["key"], "In" if term["set"] == "in" else "NotIn", values)
    if term["sign"]:
        return Requirement(term["key"], "NotIn" if term["sign"] == "!=" else "In", (term["value"],))
    if term["order"]:
        return Requirement(term["key"], "Gt" if term["order"] == ">" else "Lt", (term["number"],))
    return Requirement(term["key"], "Exists")


def matches(selector: Selector, labels: Labels) -> bool:
    return all(requirement.holds(labels) for requirement in selector)


class Taint(Struct, frozen=True, gc=False):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Struct, frozen=True, gc=False):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return _compares(taint.value, self.operator, self.value)
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)


def tolerates(tolerations: tuple[Toleration, ...], taints: Iterable[Taint]) -> bool:
    return all(any(toleration.covers(taint) for toleration in tolerations) for taint in taints)
