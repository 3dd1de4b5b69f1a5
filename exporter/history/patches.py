"""Advice as strategic merge patches, one for each workload."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from exporter.history.rows import Row
from exporter.history.templates import TEMPLATES
from exporter.history.workloads import Subject
from exporter.model.grouping import group
from exporter.model.human import exact


class Patch(Struct, frozen=True):
    cluster: str
    subject: Subject
    document: dict[str, Any] | None
    remarks: Sequence[str]
    """Among them, each change that is not in the document."""


def patches(rows: Sequence[Row]) -> Iterator[Patch]:
    changes = [row for row in rows if row.recommended not in (None, row.current)]
    for subject, its in group(changes, lambda row: row.subject).items():
        patchable = [row for row in its if not _hindrance(row)]
        remarks = [
            f"{row.container.name}: {row.resource} {exact(row.resource, row.recommended or 0)}"
            + (f" is not patched, as {hindrance}" if hindrance else f"; {row.reason}")
            for row in its
            if (hindrance := _hindrance(row)) or row.reason
        ]
        if patchable and not subject.template:
            remarks.append("its template was not read, so remove any injected sidecar from this patch")
        yield Patch(its[0].cluster, subject, _document(subject, patchable) if patchable else None, remarks)


def _hindrance(row: Row) -> str:
    subject, template = row.subject, row.subject.template
    if subject.kind not in TEMPLATES:
        return f"kubecap knows no strategic merge patch for a {subject.kind}"
    if template and not subject.as_written(row.container):
        return "it is injected: set it where the injector is configured"
    return f"{' '.join(template.owner)} would undo it: set it there" if template and template.owner else ""


def _document(subject: Subject, rows: Sequence[Row]) -> dict[str, Any]:
    pod: dict[str, list[object]] = {}
    for name, its in group(rows, lambda row: row.container.name).items():
        resources = {"requests": {row.resource: exact(row.resource, row.recommended or 0) for row in its}}
        if limits := {row.resource: exact(row.resource, row.new_limit) for row in its if row.new_limit}:
            resources["limits"] = limits
        role = (subject.as_written(its[0].container) or its[0].container).role
        key = "containers" if role == "app" else "initContainers"
        pod.setdefault(key, []).append({"name": name, "resources": resources})
    spec = {"template": {"spec": pod}}
    return {
        "apiVersion": TEMPLATES[subject.kind].api_version,
        "kind": subject.kind,
        "metadata": {"name": subject.name, "namespace": subject.namespace},
        "spec": {"jobTemplate": {"spec": spec}} if subject.is_job else spec,
    }
