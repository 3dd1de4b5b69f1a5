"""RuntimeClasses."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.selector_schema import equal_to
from exporter.kube.kinds.wire import Quantities, Wire
from exporter.model.quantity import Amounts, parse_all_nanos
from exporter.model.selectors import Selector, Toleration


class RuntimeClass(Struct, frozen=True):
    overhead: Amounts = {}
    """In exact nanos."""
    node_selector: Selector = ()
    tolerations: tuple[Toleration, ...] = ()


class _Overhead(Wire, frozen=True):
    pod_fixed: Quantities = {}


class _Scheduling(Wire, frozen=True):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class Schema(wire.Object, frozen=True):
    overhead: _Overhead = _Overhead()
    scheduling: _Scheduling = _Scheduling()


def read(item: Schema) -> RuntimeClass:
    where = item.scheduling
    return RuntimeClass(
        parse_all_nanos(item.overhead.pod_fixed), equal_to(where.node_selector), where.tolerations
    )
