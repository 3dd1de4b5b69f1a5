"""Reads the chosen clusters or files once, for a command."""

import asyncio
import gc
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from exporter import logs
from exporter.capacity.assessment import Assessment, assess
from exporter.capacity.rollup import group
from exporter.cli.options import Target
from exporter.cli.selection import run
from exporter.cli.terminal import progress, read_input
from exporter.config.settings import Settings
from exporter.config.values import matches_any
from exporter.discovery.cluster import Cluster
from exporter.discovery.inventory import Inventory
from exporter.errors import InputError
from exporter.files import saved
from exporter.kube.http.client import Client
from exporter.kube.kinds.scope import Requests, Scope
from exporter.kube.sync.once import read_once
from exporter.model.duplicates import find_duplicates
from exporter.model.health import Problem
from exporter.model.human import counted
from exporter.model.snapshot import Snapshot
from exporter.queries.query import Answer, Query, Result

Reads = Callable[[Scope], Requests]


class Read(Result):
    """The clusters in order, and what must be said about reading them. One that failed knows no source."""

    clusters: list[tuple[Scope, Assessment]]

    def add(self, scope: Scope, snapshot: Snapshot, errors: Sequence[str]) -> None:
        assessment = assess(snapshot, scope.settings)
        self.clusters.append((scope, assessment))
        self.errors += [f"{scope.cluster}: {error}" for error in errors]
        if unreadable := len(snapshot.unreadable):
            self.notes.append(f"{scope.cluster}: left out {counted(unreadable, 'unreadable object')}")
        if dropped := assessment.history.dropped_in_all:
            self.notes.append(f"{scope.cluster}: left out {counted(dropped, 'sample')} too large to be true")

    def join(self, answer: Answer) -> Answer:
        """The answer, with the notes and errors of the read before its own."""
        answer.notes[:0], answer.errors[:0] = self.notes, self.errors
        return answer


def ask(target: Target, query: Query[Any, Answer], if_forbidden: tuple[str, ...] = ()) -> Answer:
    read = read_clusters(target, query.reads, if_forbidden)
    return read.join(query.answer(read.clusters))


def read_clusters(target: Target, reads: Reads, if_forbidden: tuple[str, ...] = ()) -> Read:
    """`if_forbidden` are namespaces to make do with, lacking the permission to list all pods."""
    gc.disable()  # the process is short-lived, and looking for cycles doubles the time that YAML takes
    logs.configure("warn", "plain")
    settings = target.selection.config({"reclaim": {"warm_up": "0s"}}).load()
    read = Read([])
    if target.files:
        for name, path in _named_files(target):
            _read_file(read, Scope(name, settings, default_namespace=""), path, reads)
    else:
        with target.selection.inventory() as inventory:
            run(_read_live(read, inventory, settings, target, reads, if_forbidden))
    node_uids = {scope.cluster: each.snapshot.node_uids() for scope, each in read.clusters}
    for name, first in find_duplicates(node_uids).items():
        read.notes.append(f"{name} has the same nodes as {first}, so they count twice; drop one")
    return read


def _chosen(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        if not any(matches_any(name, [pattern]) for name in names):
            raise InputError(
                f"--clusters: {pattern!r} is not among those chosen ({', '.join(names) or 'none'}); "
                "for more of a kubeconfig, add --all-contexts"
            )
    return [name for name in names if not patterns or matches_any(name, patterns)]


def _named_files(target: Target) -> Iterator[tuple[str, Path]]:
    paths = {"stdin" if str(path) == "-" else path.stem: path for path in target.files}
    if len(paths) < len(set(target.files)):
        paths = {str(path): path for path in target.files}
    return ((name, paths[name]) for name in _chosen(sorted(paths), target.only))


def _read_file(read: Read, scope: Scope, path: Path, reads: Reads) -> None:
    requests = reads(scope)
    with progress(lambda: f"Reading {scope.cluster}"):
        snapshot = saved.read_saved(*read_input(path, saved.MAX_BYTES)).snapshot(requests)
    needed = dict.fromkeys(each.kind for each in requests if not each.optional)
    lacking = [kind.resource for kind in needed if kind.source not in snapshot.known]
    how = f"save `kubectl get {','.join(kind.resource for kind in needed)} -A -o json`"
    read.add(scope, snapshot, [f"the file has no {' and no '.join(lacking)}; {how}"] if lacking else [])
    if snapshot.nodes and len(namespaces := {pod.template.namespace for pod in snapshot.pods}) == 1:
        read.notes.append(
            f"{scope.cluster}: all its pods are in namespace {namespaces.pop()}; "
            "if it was saved without -A, the nodes look emptier than they are"
        )


async def _read_live(  # noqa: PLR0917 - one caller
    read: Read,
    inventory: Inventory,
    settings: Settings,
    target: Target,
    reads: Reads,
    if_forbidden: tuple[str, ...],
) -> None:
    tasks: dict[str, asyncio.Task[tuple[Scope, Snapshot, list[Problem]]]] = {}

    def state() -> str:
        waiting = [name for name, task in tasks.copy().items() if not task.done()]
        return f"Read {len(tasks) - len(waiting)} of {len(tasks)}; waiting for {', '.join(waiting[:5])}"

    async def read_one(cluster: Cluster, scope: Scope) -> tuple[Scope, Snapshot, list[Problem]]:
        async with Client(cluster.access, cluster.name, target.selection.timing) as client:
            snapshot, problems = await read_once(client, reads(scope), target.timeout)
            denied = "pods" in snapshot.problems and snapshot.problems["pods"].reason == "forbidden"
            if denied and if_forbidden and not scope.namespaces:
                read.notes.append(
                    f"{cluster.name}: no permission to list all pods, so its nodes have no figures"
                )
                scope = structs.replace(scope, namespaces=if_forbidden)
                snapshot, problems = await read_once(client, reads(scope), target.timeout)
            return scope, snapshot, problems

    with progress(lambda: state() if tasks else "Finding clusters"):
        clusters = await _discover(read, inventory, settings)
        for name in _chosen(list(clusters), target.only):
            scope = clusters[name].scope(settings)
            if reads(scope):
                tasks[name] = asyncio.create_task(read_one(clusters[name], scope), name=name)
            else:
                read.notes.append(f"{name}: left out, as only {', '.join(scope.namespaces)} may be read")
        # All are read before any is assessed, so that the arithmetic holds up no connection.
        for scope, snapshot, problems in await asyncio.gather(*tasks.values()):
            read.add(scope, snapshot, _in_brief(problems))


def _in_brief(problems: Sequence[Problem]) -> list[str]:
    """One line for all the sources that failed alike, but one for each missing permission."""
    alike = group(problems, lambda each: each if each.reason == "forbidden" else each.reason)
    return [str(first) for first, *_ in alike.values()]


async def _discover(read: Read, inventory: Inventory, settings: Settings) -> dict[str, Cluster]:
    await inventory.configure(settings)
    await inventory.ask_hubs()
    await inventory.close()
    read.errors += [f"discovery: {problem}" for problem in inventory.problems]
    if not inventory.clusters:
        raise InputError("; ".join(["no clusters found", *inventory.problems]))
    return {cluster.name: cluster for cluster in inventory.clusters}
