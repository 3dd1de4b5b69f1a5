"""The scheduling fields of a manifest. No image, command, env or annotation is among them."""

from typing import Any

from msgspec import Struct, structs, to_builtins

from exporter.kube.kinds.controllers import Workload
from exporter.kube.kinds.device_classes import DeviceClass
from exporter.kube.kinds.hpas import Hpa
from exporter.kube.kinds.limit_ranges import LimitRange
from exporter.kube.kinds.pod_templates import PodTemplate
from exporter.kube.kinds.priority_classes import PriorityClass
from exporter.kube.kinds.quotas import Quota
from exporter.kube.kinds.resource_claims import Claim
from exporter.kube.kinds.runtime_classes import RuntimeClass
from exporter.kube.kinds.selector_schema import equal_to
from exporter.kube.kinds.volume_claims import VolumeClaim
from exporter.kube.kinds.volumes import Volume
from exporter.model.quantity import NANO, Amounts
from exporter.model.resources import Declared, Requirements
from exporter.model.selectors import Labels, Toleration

MOST_WORKLOADS, MOST_HOOKS = 2000, 100

# The fields whose least is not 0: of a spread, a claim for devices, and a PriorityClass.
_LEAST = {"max_skew": 1, "count": 1, "value": -(2**31)}


class Objects(Struct, frozen=True, omit_defaults=True):
    """By source, then by `name` or `namespace/name`. One that names no namespace is under `/name`."""

    namespaces: dict[str, dict[str, str]] = {}
    resourcequotas: dict[str, Quota] = {}
    limitranges: dict[str, LimitRange] = {}
    horizontalpodautoscalers: dict[str, Hpa] = {}
    runtimeclasses: dict[str, RuntimeClass] = {}
    priorityclasses: dict[str, PriorityClass] = {}
    persistentvolumeclaims: dict[str, VolumeClaim] = {}
    persistentvolumes: dict[str, Volume] = {}
    resourceclaims: dict[str, Claim] = {}
    resourceclaimtemplates: dict[str, Claim] = {}
    deviceclasses: dict[str, DeviceClass] = {}

    def applied_in(self, namespace: str) -> dict[str, dict[str, Any]]:
        return {
            source: {namespace + key if key.startswith("/") else key: each for key, each in records.items()}
            for source, records in structs.asdict(self).items()
        }


class Manifest(Struct, frozen=True):
    workloads: tuple[Workload, ...]
    objects: Objects = Objects()
    not_understood: tuple[str, ...] = ()
    """Objects that look as if they make pods, such as `RayCluster/train`."""
    passed_over: tuple[str, ...] = ()
    """Workloads that make no pods when the manifest is applied, each with the reason."""

    def check(self) -> None:
        """Raises ValueError."""
        if not (self.workloads or self.not_understood or self.passed_over):
            raise ValueError("found no Pod, Deployment or other object that makes pods")
        if len(self.workloads) > MOST_WORKLOADS:
            raise ValueError(f"more than the limit of {MOST_WORKLOADS:,} workloads")
        if sum(bool(each.hooks) for each in self.workloads) > MOST_HOOKS:
            raise ValueError(f"more than the limit of {MOST_HOOKS} hooks")
        _check_numbers("", to_builtins(self))

    def narrowed(self, node_selector: Labels, tolerations: tuple[Toleration, ...]) -> "Manifest":
        """With these added to each pod."""

        def of_workload(workload: Workload) -> Workload:
            template = workload.template
            own = tuple(each for each in template.scheduling.node_selector if each.key not in node_selector)
            scheduling = structs.replace(template.scheduling, node_selector=own + equal_to(node_selector))
            template = structs.replace(
                template, scheduling=scheduling, tolerations=template.tolerations + tolerations
            )
            return structs.replace(workload, template=template)

        return structs.replace(self, workloads=tuple(map(of_workload, self.workloads)))


def _check_numbers(name: str, value: object) -> None:
    if isinstance(value, dict):
        for key, inner in value.items():
            _check_numbers(key, inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            _check_numbers(name, inner)
    elif isinstance(value, int) and not _LEAST.get(name, 0) <= value < 2**63 * NANO:
        raise ValueError(f"a number for {name[:64]!r} is out of range")


def of_requests(nanos: Amounts) -> Manifest:
    """One pod with one container. Devices and huge pages must have a limit too."""
    limits = {name: amount for name, amount in nanos.items() if "/" in name or name.startswith("hugepages-")}
    return Manifest((Workload("", "", PodTemplate((Declared("app", "app", Requirements(nanos, limits)),))),))
