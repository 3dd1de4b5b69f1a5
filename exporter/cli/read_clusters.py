"""Reads the chosen clusters or files once, for a command."""

import asyncio
import gc
from collections.abc import Callable, Coroutine, Iterator, Sequence
from pathlib import Path

from exporter import logs
from exporter.capacity.assessment import assess
from exporter.cli.cluster_jobs import Jobs, unmatched
from exporter.cli.options import Target
from exporter.cli.read_cluster import ClusterRead, read_cluster
from exporter.cli.selection import run
from exporter.cli.terminal import let_plugins_prompt, progress, read_input
from exporter.config.settings import Settings
from exporter.config.values import matches_any
from exporter.discovery.cluster import Cluster
from exporter.discovery.inventory import Inventory
from exporter.errors import InputError
from exporter.files import saved
from exporter.kube.kinds.scope import Requests, Scope
from exporter.queries.reading import Read, in_brief

Reads = Callable[[Scope], Requests]


def read_clusters(target: Target, reads: Reads, if_forbidden: tuple[str, ...] = ()) -> Read:
    """`if_forbidden` are the namespaces to read where RBAC forbids listing all pods."""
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
    read.note_duplicates()
    return read


def _check_chosen(names: Sequence[str], patterns: Sequence[str], problems: Sequence[str] = ()) -> None:
    if missing := unmatched(names, patterns):
        advice = "; ".join(problems) or "for more of a kubeconfig, add --all-contexts"
        raise InputError(
            f"--clusters: {missing[0]!r} is not among those chosen ({', '.join(names)}); {advice}"
        )


def _named_files(target: Target) -> Iterator[tuple[str, Path]]:
    paths = {"stdin" if str(path) == "-" else path.stem: path for path in target.files}
    if len(paths) < len(set(target.files)):
        paths = {str(path): path for path in target.files}
    _check_chosen(sorted(paths), target.only)
    return ((name, paths[name]) for name in sorted(paths) if matches_any(name, target.only or ["*"]))


def _read_file(read: Read, scope: Scope, path: Path, reads: Reads) -> None:
    requests = reads(scope)
    with progress(lambda: f"Reading {scope.cluster}"):
        file = saved.read_saved(*read_input(path, saved.MAX_BYTES))
        snapshot = file.snapshot(requests)
    needed = dict.fromkeys(each.kind for each in requests if not each.optional)
    lacking = [kind.resource for kind in needed if kind.source not in snapshot.known]
    how = f"save `kubectl get {','.join(kind.resource for kind in needed)} -A -o json`"
    errors = [f"the file has no {' and no '.join(lacking)}; {how}"] if lacking else []
    read.add(scope, assess(snapshot, scope.settings), errors)
    namespaces = sorted({pod.template.namespace for pod in snapshot.pods})
    # Without -A, `kubectl cluster-info dump` takes kube-system too. A dump is known by its Events.
    with_system = "Event" in file.by_kind and "kube-system" in namespaces
    if snapshot.nodes and 0 < len(namespaces) <= 1 + with_system:
        read.notes.append(
            f"{scope.cluster}: all its pods are in namespace {' or '.join(namespaces)}; "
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
    def work(cluster: Cluster) -> Coroutine[None, None, ClusterRead]:
        return read_cluster(cluster, cluster.scope(settings), target, reads, if_forbidden)

    let_plugins_prompt()
    jobs = Jobs(inventory, target.only, work)
    with progress(jobs.progress):
        await inventory.configure(settings)
        started = await jobs.start(target.timeout, lambda each: each.may_be_karmada)
        if not inventory.clusters:
            raise InputError("; ".join(["no clusters found", *inventory.problems]))
        _check_chosen(jobs.names, target.only, inventory.problems)
        # All are read before any is assessed, so that the arithmetic holds up no connection.
        outcomes = await asyncio.gather(*(task for _, task in started))
        read.errors += [f"discovery: {problem}" for problem in inventory.problems]
        for each in outcomes:
            if each.note:
                read.notes.append(f"{each.scope.cluster}: {each.note}")
            if each.snapshot is None:
                read.leave_out(each.scope)
            else:
                read.add(each.scope, assess(each.snapshot, each.scope.settings), in_brief(each.problems))
