"""Single values of the config. Each is built from text, and raises ValueError with what it expected."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import Self

from msgspec import Struct

from exporter.model.quantity import parse_nanos
from exporter.model.selectors import parse_selector

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"\d{1,9}(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER})(ms|s|m|h|d)")

OUR_LABELS = frozenset(
    {
        *("resource", "pool", "node", "namespace", "workload", "workload_kind", "pod", "container"),
        *("source", "reason", "zone", "instance_type", "capacity_type", "tainted", "state"),
        *("autoscaled", "shape", "class"),
    }
)
# Prometheus sets the first two on every series, and gives the others a meaning of its own.
_PROMETHEUS_LABELS = frozenset({"job", "instance", "le", "quantile"})


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """Our own config is strict."""


class Duration(float):
    """Seconds, from `1m30s` or a bare number of them."""

    def __new__(cls, text: str) -> Self:
        if re.fullmatch(_NUMBER, text):
            return super().__new__(cls, text)
        if not text or _PART.sub("", text):
            raise ValueError(f"{text!r} is not a duration such as 15s, 1m30s or 2h")
        return super().__new__(cls, sum(float(count) * _SECONDS[unit] for count, unit in _PART.findall(text)))


class Flag(int):
    """True or false, in any of the words that YAML 1.1, and so kubectl, takes."""

    def __new__(cls, text: str) -> Self:
        if text.lower() not in ("true", "yes", "on", "y", "false", "no", "off", "n"):
            raise ValueError("expected true or false")
        return super().__new__(cls, text.lower() in ("true", "yes", "on", "y"))


NO = Flag("false")


class Nanos(int):
    """A Kubernetes quantity."""

    def __new__(cls, text: str) -> Self:
        return super().__new__(cls, parse_nanos(text))


class SelectorText(str):
    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        parse_selector(text)
        return super().__new__(cls, text)


def label_name(key: str) -> str:
    """A Kubernetes label key in Prometheus's alphabet."""
    return re.sub(r"[^a-zA-Z0-9_]", "_", key)


@cache
def exported_label_name(key: str) -> str:
    return f"label_{label_name(key)}"


def check_label_name(name: str) -> None:
    if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
        raise ValueError(f"{name!r} is not a Prometheus label name: use letters, digits and _")
    if name in OUR_LABELS | _PROMETHEUS_LABELS:
        raise ValueError(f"the label {name!r} is taken by kubecap or Prometheus: choose another name")


def check_resource_name(name: str) -> None:
    if not re.fullmatch(r"cpu|memory|pods|ephemeral-storage|hugepages-.+|.+/.+", name):
        raise ValueError(
            f"{name!r} is not a resource such as cpu, memory, ephemeral-storage or nvidia.com/gpu"
        )


def check_object_key(text: str, key: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*", text):
        raise ValueError(f"{key}: {text!r} is not of the form NAMESPACE/NAME")


def matches_any(name: str, globs: Iterable[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)
