"""ResourceQuotas."""

from collections.abc import Mapping

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Quantities, Wire
from exporter.model.quantity import parse_all_nanos

_SHORTHANDS = ("cpu", "memory", "ephemeral-storage", "hugepages-")


class Scope(Wire, frozen=True):
    scope_name: str
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class Quota(Struct, frozen=True):
    namespace: str
    name: str
    hard: Mapping[str, int]
    """Exact nanos, by keys such as `requests.cpu` and `pods`. Only the keys that are enforced."""
    used: Mapping[str, int]
    scopes: tuple[Scope, ...]


class _ScopeSelector(Wire, frozen=True):
    match_expressions: tuple[Scope, ...] = ()


class _Spec(Wire, frozen=True):
    hard: Quantities = {}
    scopes: tuple[str, ...] = ()
    scope_selector: _ScopeSelector = _ScopeSelector()


class _Status(Wire, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def read(quota: Schema) -> Quota:
    used = parse_all_nanos(quota.status.used)
    # The controller accounts for every key that it enforces.
    hard = {key: limit for key, limit in parse_all_nanos(quota.status.hard).items() if key in used}
    return _quota(quota, hard, {_full_name(key): used[key] for key in hard})


def read_unapplied(quota: Schema) -> Quota:
    """From a manifest, where nothing is counted yet."""
    return _quota(quota, parse_all_nanos(quota.spec.hard), {})


def _quota(quota: Schema, limits: Mapping[str, int], used: Mapping[str, int]) -> Quota:
    hard: dict[str, int] = {}
    for key, limit in limits.items():
        hard[_full_name(key)] = min(limit, hard.get(_full_name(key), limit))
    scopes = (*map(Scope, quota.spec.scopes), *quota.spec.scope_selector.match_expressions)
    return Quota(quota.metadata.namespace, quota.metadata.name, hard, used, scopes)


def _full_name(key: str) -> str:
    return f"requests.{key}" if key.startswith(_SHORTHANDS) and "/" not in key else key
