"""What kubectl has saved in a file, answering the same lists as a cluster would."""

import statistics
import time
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Raw, Struct, structs

from exporter.errors import FileError
from exporter.files.objects import read_objects
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import ListRequest, Store, decode
from exporter.kube.kinds.scope import Requests
from exporter.kube.kinds.table import AUTOSCALER_STATUS
from exporter.model.selectors import matches, parse_selector
from exporter.model.snapshot import Outcome, Snapshot, snapshot_of

MAX_BYTES = 2 * 2**30

_HOW_TO_SAVE = "kubectl get nodes,pods -A -o json"


class Saved(Struct, frozen=True):
    by_kind: dict[str, list[Raw]]

    def snapshot(self, requests: Requests) -> Snapshot:
        """A kind that the file lacks is unknown if required, and else taken as none."""
        lacking = [each for each in requests if each.kind.name not in self.by_kind]
        stores = [(each, self._store(each)) for each in requests if each.optional or each not in lacking]
        snapshot = snapshot_of(
            0, [Outcome(each.kind.source, each.namespace, store) for each, store in stores]
        )
        assumed = frozenset(each.kind.source for each in lacking if each.optional)
        return structs.replace(snapshot, now=_saved_at(snapshot), assumed=assumed)

    def _store(self, request: ListRequest[Any]) -> Store[Any]:
        store = request.kind.new_store()
        for raw in _selected(self.by_kind.get(request.kind.name, ()), request):
            request.kind.put(store, raw)
        return store


def read_saved(content: bytes, origin: str) -> Saved:
    """Raises FileError."""
    by_kind = read_objects(content, origin)
    # An object with no kind may be a pod, whose node would look emptier without it.
    if not by_kind or "" in by_kind:
        found = ", but found something with no `kind`" if by_kind else ""
        raise FileError(origin, f"expected the output of `{_HOW_TO_SAVE}`, or of -o yaml{found}")
    return Saved(by_kind)


def _saved_at(snapshot: Snapshot) -> float:
    """Going by what is renewed all the time. Without any of that, it is taken to be new."""
    if times := snapshot.pod_samples.times + snapshot.node_samples.times:
        return statistics.median_high(times)  # as one node's clock may be wrong
    if updates := [s.updated for s in (AUTOSCALER_STATUS.records(snapshot) or {}).values() if s.updated]:
        return max(updates + [pod.started for pod in snapshot.pods])
    return time.time()


def _selected(items: Sequence[Raw], request: ListRequest[Any]) -> Iterator[Raw]:
    selector = parse_selector(request.label_selector)
    for raw in items:
        if selector or request.namespace:
            try:
                meta = decode(raw, wire.Labelled).metadata
            except wire.MALFORMED:
                yield raw  # to be counted as unreadable
                continue
            is_named = request.namespace in ("", meta.namespace) and request.name in ("", meta.name)
            if not (is_named and matches(selector, meta.labels)):
                continue
        yield raw
