"""The state of one simulated cluster: versioned objects, their recent changes, and usage."""

import random
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec

from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.table import KINDS

Object = dict[str, Any]
Key = tuple[str, str]  # namespace, name

STORED = {kind.plural: kind for kind in KINDS if kind.follow != "usage"}
"""The kinds that a world can hold, by plural."""

_PLURALS = {kind.name: plural for plural, kind in STORED.items()}
_LEASE_SECONDS = 10


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One version of an object, already encoded. Replicas share `text` and differ in `blanks`."""

    namespace: str
    name: str
    labels: Mapping[str, str]
    phase: str
    text: bytes
    blanks: Mapping[bytes, bytes] | None = None
    version: int = 0

    def encode(self, kind: Kind[Any] | None = None) -> bytes:
        """The object's JSON. Items of a list carry no kind."""
        head = f'"kind":"{kind.name}","apiVersion":"{kind.api_version}",'.encode() if kind else b""
        rest = self.text % self.blanks if self.blanks else self.text
        return b'{%b"metadata":{"resourceVersion":"%d",%b' % (head, self.version, rest)


class Change(NamedTuple):
    version: int
    resource: str
    old: Entry | None
    new: Entry | None


class ExpiredError(Exception):
    """The changes asked for are no longer kept."""


def entry_text(obj: Object) -> bytes:
    """An object's JSON from just inside its metadata, where `Entry.encode` puts the version."""
    metadata = {key: value for key, value in obj["metadata"].items() if key != "resourceVersion"}
    rest = {key: value for key, value in obj.items() if key not in {"kind", "apiVersion", "metadata"}}
    return msgspec.json.encode({"metadata": metadata, **rest}).removeprefix(b'{"metadata":{')


class World:
    """What etcd and the kubelets would know. Any thread may change it while it is served."""

    def __init__(self, name: str, *, history: int = 1000) -> None:
        self.name = name
        self.version = 1
        self.served = {plural for plural, kind in STORED.items() if not kind.served_by}
        """An add-on's kind joins these with its first object."""
        self._lease_renewed = time.time()
        self.pod_usage: dict[Key, list[Object]] = {}
        self.node_usage: dict[str, Object] = {}
        self.listeners: set[Callable[[], object]] = set()
        self._entries: dict[str, dict[Key, Entry]] = {resource: {} for resource in STORED}
        self._history: deque[Change] = deque(maxlen=history)
        self._lock = threading.Lock()
        self._random = random.Random(name)

    def new_uid(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def put(self, *objects: Object) -> None:
        """Create or replace objects. One without a UID is given one, in place."""
        for obj in objects:
            metadata = obj["metadata"]
            if "uid" not in metadata:
                metadata["uid"] = self.new_uid()
            entry = Entry(
                metadata.get("namespace", ""),
                metadata["name"],
                dict(metadata.get("labels", {})),
                obj.get("status", {}).get("phase", ""),
                entry_text(obj),
            )
            self.put_entry(_PLURALS[obj["kind"]], entry)

    def put_entry(self, resource: str, entry: Entry) -> None:
        self.served.add(resource)
        self._change(resource, (entry.namespace, entry.name), entry)

    def renew_lease(self) -> None:
        """A real cluster's version never stands still, as its API servers keep writing Leases."""
        if time.time() - self._lease_renewed >= _LEASE_SECONDS:
            with self._lock:
                self._lease_renewed, self.version = time.time(), self.version + 1
                self._history.append(Change(self.version, "leases", None, None))

    def delete(self, resource: str, name: str, namespace: str = "") -> None:
        self._change(resource, (namespace, name), None)
        if resource == "pods":
            self.pod_usage.pop((namespace, name), None)

    def get(self, resource: str, name: str, namespace: str = "") -> Entry | None:
        return self._entries[resource].get((namespace, name))

    def view(self, resource: str) -> tuple[list[Entry], int]:
        """Every object of one resource in key order, and the version at which that holds."""
        with self._lock:
            entries = self._entries[resource]
            return [entries[key] for key in sorted(entries, key="/".join)], self.version

    def since(self, version: int) -> list[Change]:
        """The changes after a version, oldest first; none for a version from the future."""
        with self._lock:
            if version < self.version - len(self._history):
                raise ExpiredError
            return list(takewhile(lambda change: change.version > version, reversed(self._history)))[::-1]

    def compact(self) -> None:
        """Forget all history, so that every open watch and continue token expires."""
        with self._lock:
            self.version += 1
            self._history.clear()
        self._notify()

    def pod_reading(self, pod: Entry) -> list[Object] | None:
        """The `containers` of a pod's sample, if it has one."""
        return self.pod_usage.get((pod.namespace, pod.name))

    def node_reading(self, node: Entry) -> Object | None:
        return self.node_usage.get(node.name)

    def _change(self, resource: str, key: Key, new: Entry | None) -> None:
        with self._lock:
            self.version += 1
            old = self._entries[resource].pop(key, None)
            if new:
                new = self._entries[resource][key] = msgspec.structs.replace(new, version=self.version)
            self._history.append(Change(self.version, resource, old, new))
        self._notify()

    def _notify(self) -> None:
        for listener in tuple(self.listeners):
            listener()
