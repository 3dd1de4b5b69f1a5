"""Tells a pod's workload from its name alone, since the pods of earlier rollouts are gone from the cluster.

The pods of one workload share a *stem*: the name less what Kubernetes generated, and the form that this had.
One regular expression gives it, both here and in Prometheus.
"""

import re
from collections.abc import Iterable

from exporter.history.promql import any_of, literal

# Kubernetes generates no vowels, so `web-api` is never taken for a rollout of `web`.
_GENERATED = "[bcdfghjklmnpqrstvwxz2456789]"
_HASH = f"(?:{_GENERATED}{{8,10}}|[4-9bcdf]{{5,7}})"
_SUFFIX = "[a-z0-9]{5}"
_LONGEST_PREFIX = 58
"""A longer name is cut here before its suffix is added."""

# A run is named for its time in minutes, which starts with 2 or 3 from 2008 to 2046. No hash does.
_CRON_RUN = (
    f"(.+)-[23][0-9]{{7}}(?:-[0-9]+)?-{_SUFFIX}",
    f"(.{{46,52}})-[23][0-9]{{4,7}}(?:-[0-9]+)?{_SUFFIX}",
)
_ROLLOUT = (f"(.+)-{_HASH}-{_SUFFIX}", f"(.{{47,57}})-{_GENERATED}{{5,15}}", f"(.{{58}}){_GENERATED}{{5}}")
_FORMS = (_CRON_RUN, _ROLLOUT, ("(.+)-[0-9]{1,4}",), (f"(.+)-{_GENERATED}{{5}}",), ("(.+)",))

CRON_PODS = "|".join(_CRON_RUN)


class Stems:
    def __init__(self, deployment_configs: Iterable[str] = ()) -> None:
        """OpenShift numbers its rollouts, and only their names tell `web-2` from a workload of that name."""
        named = any_of(deployment_configs)
        forms = [(f"({named})-[0-9]+-{_SUFFIX}",), *_FORMS] if named else _FORMS
        self._pattern = re.compile("|".join(each for form in forms for each in form))
        numbers = iter(range(1, self._pattern.groups + 1))
        self._groups = [[next(numbers) for _ in form] for form in forms]

    def of(self, pod: str) -> str:
        found = self._pattern.fullmatch(pod)
        return "/".join("".join(found[n] or "" for n in form) for form in self._groups) if found else ""

    def labelled(self, promql: str) -> str:
        """With the stem as the label `workload`."""
        stem = "/".join("".join(f"${{{number}}}" for number in form) for form in self._groups)
        return f'label_replace({promql}, "workload", "{stem}", "pod", {literal(self._pattern.pattern)})'


def prefix_of(stem: str) -> str:
    """What the names of all its pods start with."""
    name = stem.strip("/")
    return name if stem.endswith(name) or len(name) >= _LONGEST_PREFIX else f"{name}-"


def pod_of_cron_job(name: str) -> str:
    """A name that one of its pods could have."""
    return f"{name}-29000000-"[:_LONGEST_PREFIX] + "xxxxx"


def has_random_name(pod: str) -> bool:
    """Then no other cluster has a pod of that name."""
    return bool(re.fullmatch(f"(.+-|.{{{_LONGEST_PREFIX}}}){_SUFFIX}", pod))
