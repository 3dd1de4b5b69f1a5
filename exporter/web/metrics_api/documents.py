"""The JSON of the API."""

import re
import time
from functools import lru_cache

from msgspec import Struct

from exporter.discovery.karmada import SOURCE_CLUSTER
from exporter.kube.kinds.usage import RELAYED_BY_KUBECAP
from exporter.model.samples import Sample
from exporter.model.selectors import Labels

Document = dict[str, object]

GROUP, VERSION = "metrics.k8s.io", "v1beta1"
GROUP_VERSION = f"{GROUP}/{VERSION}"
KINDS = {"nodes": "NodeMetrics", "pods": "PodMetrics"}

_REASONS = {400: "BadRequest", 404: "NotFound", 405: "MethodNotAllowed", 409: "Conflict"}
_VERSION = {"groupVersion": GROUP_VERSION, "version": VERSION}
_GROUP = {"name": GROUP, "versions": [_VERSION], "preferredVersion": _VERSION}
_RESOURCES = [
    {"name": name, "singularName": "", "namespaced": name == "pods", "kind": kind, "verbs": ["get", "list"]}
    for name, kind in KINDS.items()
]

DISCOVERY: dict[str, Document] = {
    "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": [_GROUP]},
    f"/apis/{GROUP}": {"kind": "APIGroup", "apiVersion": "v1", **_GROUP},
    f"/apis/{GROUP_VERSION}": {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": GROUP_VERSION,
        "resources": _RESOURCES,
    },
}


class Sampled(Struct, frozen=True, gc=False):
    """A pod, or with no namespace a node."""

    cluster: str
    namespace: str
    name: str
    labels: Labels
    sample: Sample


def item(found: Sampled) -> Document:
    sample, sampled_at = found.sample, _timestamp(found.sample.time)
    metadata = {
        "name": found.name,
        "creationTimestamp": sampled_at,
        "labels": found.labels,
        "annotations": {SOURCE_CLUSTER: found.cluster, RELAYED_BY_KUBECAP: "true"},
    }
    document: Document = {"metadata": metadata, "timestamp": sampled_at, "window": _window(sample.window)}
    if not found.namespace:
        document["usage"] = _usage(sample.cpu, sample.memory)
        return document
    metadata["namespace"] = found.namespace
    document["containers"] = [
        {"name": name, "usage": _usage(cpu, memory)} for name, cpu, memory in sample.containers
    ]
    return document


def typed(kind: str, fields: Document) -> Document:
    return {"kind": kind, "apiVersion": GROUP_VERSION, **fields}


def failure(code: int, message: str) -> Document:
    return {
        "kind": "Status",
        "apiVersion": "v1",
        "metadata": {},
        "status": "Failure",
        "message": message,
        "reason": _REASONS[code],
        "code": code,
    }


def _usage(cpu: int, memory: int) -> dict[str, str]:
    return {"cpu": f"{cpu}n", "memory": str(memory) if memory % 1024 else f"{memory // 1024}Ki"}


@lru_cache(maxsize=1024)
def _timestamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@lru_cache(maxsize=4096)
def _window(text: str) -> str:
    """A member's malformed window becomes 0s, since clients refuse a whole list over one bad duration."""
    return text if re.fullmatch(r"([0-9]{1,6}(\.[0-9]{1,9})?(h|[mµun]?s|m)){1,3}", text) else "0s"
