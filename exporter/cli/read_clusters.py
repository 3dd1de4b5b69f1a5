"""Reads the chosen clusters or files once, and keeps what must be said about that."""

import asyncio
import gc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from exporter import logs
from exporter.capacity.rollup import group
from exporter.cli.options import Target
from exporter.cli.selection import run
from exporter.cli.terminal import progress, read_input, tell
from exporter.config.settings import Settings
from exporter.config.values import matches_any
from exporter.discovery.cluster import Cluster
from exporter.discovery.inventory import Inventory
from exporter.errors import InputError
from exporter.files import saved
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.http.client import Client
from exporter.kube.kinds.kind import Listable
from exporter.kube.sync.once import read_once
from exporter.model.duplicates import find_duplicates
from exporter.model.health import Problem
from exporter.model.human import counted
from exporter.model.records import Snapshot, Source

Listables = Sequence[tuple[Source, Listable[Any]]]
Plan = Callable[[Settings, Cluster], Listables]
"""What to read of a cluster. Nothing, if its entry's `namespaces` rule that out."""

_TO_SAVE: dict[Source, str] = {
    "pods": "pods",
    "nodes": "nodes",
    "pod_usage": "pods.metrics.k8s.io",
    "node_usage": "nodes.metrics.k8s.io",
}


class Survey(Struct):
    settings: Settings
    snapshots: dict[str, Snapshot] = {}
    """By cluster, in order. One that could not be reached knows no source."""
    notes: list[str] = []
    failures: list[str] = []

    def conclude(self) -> None:
        """After the output. Exits with 1 if anything is missing from it."""
        for note in self.notes:
            tell("Note", note)
        for failure in self.failures:
            tell("Error", failure)
        if self.failures:
            raise SystemExit(1)

    def add(self, name: str, snapshot: Snapshot, failures: Sequence[str]) -> None:
        self.snapshots[name] = snapshot
        self.failures += [f"{name}: {failure}" for failure in failures]
        if unreadable := len(snapshot.unreadable):
            self.notes.append(f"{name}: left out {counted(unreadable, 'unreadable object')}")


def survey(target: Target, plan: Plan, if_forbidden: tuple[str, ...] = ()) -> Survey:
    """`if_forbidden` are namespaces to make do with, lacking the right to list all pods."""
    gc.disable()  # the process is short-lived, and looking for cycles doubles the time that YAML takes
    logs.configure("warn", "plain")
    found = Survey(target.selection.config({"reclaim": {"warm_up": "0s"}}).load())
    if target.files:
        _read_files(found, target, plan)
    else:
        with target.selection.inventory() as inventory:
            run(_read_clusters(found, inventory, target, plan, if_forbidden))
    duplicates = find_duplicates({name: snapshot.node_uids() for name, snapshot in found.snapshots.items()})
    for name, first in duplicates.items():
        found.notes.append(f"{name} has the same nodes as {first}, so they count twice; drop one")
    return found


def _chosen(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        if not any(matches_any(name, [pattern]) for name in names):
            raise InputError(
                f"--clusters: {pattern!r} is not among those chosen ({', '.join(names) or 'none'}); "
                "for more of a kubeconfig, add --all-contexts"
            )
    return [name for name in names if not patterns or matches_any(name, patterns)]


def _read_files(found: Survey, target: Target, plan: Plan) -> None:
    paths = {"stdin" if str(path) == "-" else path.stem: path for path in target.files}
    if len(paths) < len(set(target.files)):
        paths = {str(path): path for path in target.files}
    for name in _chosen(sorted(paths), target.only):
        _read_file(found, name, paths[name], plan)


def _read_file(found: Survey, name: str, path: Path, plan: Plan) -> None:
    listables = plan(found.settings, Cluster(name, ClusterConfig(), str(path), default_namespace=""))
    with progress(lambda: f"Reading {name}"):
        snapshot = saved.read_saved(*read_input(path, saved.MAX_BYTES)).snapshot(listables)
    wanted = dict.fromkeys(_TO_SAVE[source] for source, _ in listables)
    lacking = dict.fromkeys(_TO_SAVE[source] for source, _ in listables if source not in snapshot.known)
    how = f"save `kubectl get {','.join(wanted)} -A -o json`"
    found.add(name, snapshot, [f"the file has no {' and no '.join(lacking)}; {how}"] if lacking else [])
    if snapshot.nodes and len(namespaces := {pod.template.namespace for pod in snapshot.pods}) == 1:
        found.notes.append(
            f"{name}: all its pods are in namespace {namespaces.pop()}; "
            "if it was saved without -A, the nodes look emptier than they are"
        )


async def _read_clusters(
    found: Survey, inventory: Inventory, target: Target, plan: Plan, if_forbidden: tuple[str, ...]
) -> None:
    reads: dict[str, asyncio.Task[tuple[Snapshot, Mapping[Source, Problem]]]] = {}

    def state() -> str:
        waiting = [name for name, task in reads.copy().items() if not task.done()]
        return f"Read {len(reads) - len(waiting)} of {len(reads)}; waiting for {', '.join(waiting[:5])}"

    async def read(cluster: Cluster) -> tuple[Snapshot, Mapping[Source, Problem]]:
        async with Client(cluster.access, cluster.name) as client:
            snapshot, problems = await read_once(client, plan(found.settings, cluster), target.timeout)
            denied = "pods" in problems and problems["pods"].reason == "forbidden"
            if denied and if_forbidden and not cluster.namespaces:
                found.notes.append(f"{cluster.name}: no right to list all pods, so its nodes have no figures")
                narrower = plan(found.settings, structs.replace(cluster, namespaces=if_forbidden))
                return await read_once(client, narrower, target.timeout)
            return snapshot, problems

    with progress(lambda: state() if reads else "Finding clusters"):
        clusters = await _discover(found, inventory)
        for name in _chosen(list(clusters), target.only):
            if plan(found.settings, clusters[name]):
                reads[name] = asyncio.create_task(read(clusters[name]), name=name)
            else:
                found.notes.append(
                    f"{name}: left out, as only {', '.join(clusters[name].namespaces)} may be read"
                )
        for name, task in reads.items():
            snapshot, problems = await task
            found.add(name, snapshot, _in_brief(problems))


def _in_brief(problems: Mapping[Source, Problem]) -> list[str]:
    """One line for all the sources that failed alike, but one for each missing right."""
    alike = group(problems.values(), lambda each: each if each.reason == "forbidden" else each.reason)
    return [str(first) for first, *_ in alike.values()]


async def _discover(found: Survey, inventory: Inventory) -> dict[str, Cluster]:
    await inventory.configure(found.settings)
    await inventory.ask_hubs()
    await inventory.close()
    found.failures += [f"discovery: {problem}" for problem in inventory.problems]
    if not inventory.clusters:
        raise InputError("; ".join(["no clusters found", *inventory.problems]))
    return {cluster.name: cluster for cluster in inventory.clusters}
