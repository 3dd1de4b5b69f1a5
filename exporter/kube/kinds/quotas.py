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
    scopes: tuple[str, ...] = ()
    scope_selector: _ScopeSelector = _ScopeSelector()


class _Status(Wire, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def read(quota: Schema) -> Quota:
    all_used = parse_all_nanos(quota.status.used)
    hard: dict[str, int] = {}
    used: dict[str, int] = {}
    for key, limit in parse_all_nanos(quota.status.hard).items():
        # The controller accounts for every key that it enforces.
        if key in all_used:
            name = f"requests.{key}" if key.startswith(_SHORTHANDS) and "/" not in key else key
            hard[name], used[name] = min(limit, hard.get(name, limit)), all_used[key]
    scopes = (*map(Scope, quota.spec.scopes), *quota.spec.scope_selector.match_expressions)
    return Quota(quota.metadata.namespace, quota.metadata.name, hard, used, scopes)
