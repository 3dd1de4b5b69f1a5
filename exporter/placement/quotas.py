"""How many more pods a namespace's ResourceQuotas admit. Amounts are exact nanos, by a quota's own keys."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from exporter.kube.kinds.quotas import Quota
from exporter.kube.kinds.table import PRIORITY_CLASSES, QUOTAS, VOLUME_CLAIMS
from exporter.kube.kinds.volume_claims import VolumeClaim
from exporter.model.quantity import CPU, MEMORY, NANO, PODS, SAMPLED, Amounts, nonzero, total
from exporter.model.records import Pod
from exporter.model.resources import Requirements
from exporter.model.scheduling import UNCONSTRAINED, Scheduling
from exporter.placement.admission import Admitted, spelt
from exporter.placement.lookup import Findings, Lookup

_LIMITED = (CPU, MEMORY, "ephemeral-storage")


class Demand(Struct, frozen=True):
    of_pod: Amounts = {}
    of_others: Amounts = {}
    """Of the claims and other objects that come with it. No quota with a scope counts those."""
    scheduling: Scheduling = UNCONSTRAINED
    is_best_effort: bool | None = False
    """None if unknown."""
    unnamed: frozenset[str] = frozenset()
    """The keys of cpu and memory for which some container has no value. A quota with one refuses the pod."""


def of_new_pod(pod: Admitted, of_others: Amounts) -> Demand:
    template = pod.template
    own = [each.requirements for each in template.containers]
    is_sized = any(
        part.get(r) for e in (*own, template.pod_level) for part in (e.requests, e.limits) for r in SAMPLED
    )
    unnamed = {f"requests.{r}" for each in own for r in SAMPLED if r not in each.requests}
    unnamed |= {f"limits.{r}" for each in own for r in SAMPLED if r not in each.limits}
    is_excused = not pod.knows_defaults or template.pod_level != Requirements()
    return Demand(
        _usage(pod.whole),
        of_others,
        template.scheduling,
        is_best_effort=not is_sized if is_sized or pod.knows_defaults else None,
        unnamed=frozenset(() if is_excused else unnamed),
    )


def of_running_pod(pod: Pod) -> Demand:
    resources, qos = pod.template.resources, pod.template.qos
    both = resources.requests, resources.limits
    nanos = ({r: n if r == CPU else n * NANO for r, n in part.items() if r != PODS} for part in both)
    is_best_effort = qos == "BestEffort" if qos else not any(part.get(r) for part in both for r in SAMPLED)
    return Demand(_usage(Requirements(*nanos)), {}, pod.template.scheduling, is_best_effort)


def of_volume_claims(claims: Iterable[VolumeClaim]) -> Amounts:
    usage: Counter[str] = Counter()
    for claim in claims:
        amounts = {"persistentvolumeclaims": NANO, "requests.storage": claim.storage}
        usage.update({**amounts, "count/persistentvolumeclaims": NANO})
        if claim.storage_class:
            usage.update(
                {f"{claim.storage_class}.storageclass.storage.k8s.io/{k}": n for k, n in amounts.items()}
            )
    return usage


def _usage(whole: Requirements) -> Amounts:
    return {
        PODS: NANO,
        "count/pods": NANO,
        **{f"requests.{resource}": nanos for resource, nanos in whole.requests.items()},
        **{f"limits.{resource}": nanos for resource, nanos in whole.limits.items() if resource in _LIMITED},
    }


class Quotas:
    def __init__(self, lookup: Lookup, namespace: str) -> None:
        findings = Findings()
        self._quotas = list(lookup.all_of(QUOTAS, namespace, findings).items()) if namespace else []
        self.doubts = findings.doubts
        self._priorities_unread = lookup.unread(PRIORITY_CLASSES)
        self._left = {key: Counter(quota.hard) for key, quota in self._quotas}
        for key, quota in self._quotas:
            self._left[key].subtract(_used(quota, key, lookup))

    def room(self, demand: Demand) -> tuple[int | None, str]:
        """How many such pods they admit, or None for any number, and what stops the next."""
        limits = []
        for key, quota, amounts in self._charges(demand):
            if lacking := sorted(demand.unnamed & quota.hard.keys()):
                return 0, f"quota {quota.name} wants each container to set {', '.join(lacking)}"
            for name, amount in amounts.items():
                left, resource = (
                    max(0, self._left[key][name]),
                    name.removeprefix("requests.").removeprefix("limits."),
                )
                has = f"{spelt(resource, left)} of {spelt(resource, quota.hard[name])}"
                limits.append((left // amount, f"quota {quota.name} has {has} {name} left"))
        return min(limits, default=(None, ""))

    def take(self, demand: Demand, count: int) -> None:
        """A negative count gives back."""
        for key, _, amounts in self._charges(demand):
            self._left[key].subtract({name: amount * count for name, amount in amounts.items()})

    def doubts_about(self, demand: Demand) -> Sequence[str]:
        is_scoped = any(scope.scope_name == "PriorityClass" for _, q in self._quotas for scope in q.scopes)
        lacks_class = is_scoped and self._priorities_unread and not demand.scheduling.priority_class
        return [*self.doubts, self._priorities_unread] if lacks_class else self.doubts

    def _charges(self, demand: Demand) -> Iterator[tuple[str, Quota, Amounts]]:
        for key, quota in self._quotas:
            if _covers(quota, demand):
                usage = demand.of_pod if quota.scopes else total([demand.of_pod, demand.of_others])
                yield key, quota, {name: n for name, n in nonzero(usage).items() if name in quota.hard}


def _used(quota: Quota, key: str, lookup: Lookup) -> Amounts:
    """A manifest's quota has no status, so it is counted as its controller would count it."""
    stored = lookup.stored(QUOTAS, key)
    if stored is quota:
        return quota.used
    namespace = key.partition("/")[0]
    demands = [of_running_pod(pod) for pod in lookup.snapshot.pods if pod.template.namespace == namespace]
    claims = (VOLUME_CLAIMS.records(lookup.snapshot) or {}).items()
    storage = of_volume_claims(claim for name, claim in claims if name.startswith(f"{namespace}/"))
    counted = total([storage, *(each.of_pod for each in demands if _covers(quota, each))])
    return {**counted, **(stored.used if stored and stored.scopes == quota.scopes else {})}


def _covers(quota: Quota, demand: Demand) -> bool:
    scheduling, name = demand.scheduling, demand.scheduling.priority_class
    holds = {
        "Terminating": scheduling.has_deadline,
        "NotTerminating": not scheduling.has_deadline,
        "BestEffort": demand.is_best_effort is True,
        "NotBestEffort": demand.is_best_effort is False,
        "CrossNamespacePodAffinity": scheduling.crosses_namespaces,
    }
    for scope in quota.scopes:
        holds["PriorityClass"] = {
            "In": name in scope.values,
            "NotIn": name not in scope.values,
            "Exists": bool(name),
        }.get(scope.operator, not name)
        if not holds.get(scope.scope_name):
            return False
    return True
