"""Tries each cluster for `kubecap check`, and prints the findings."""

import asyncio

import click

from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.discovery.inventory import Inventory
from exporter.kube.http.client import Client
from exporter.kube.kinds.table import Scope
from exporter.kube.kinds.usage import Samples
from exporter.kube.sync.probe import probe
from exporter.logs import printable
from exporter.model.health import Problem, Reason

Findings = list[tuple[str, Problem | None]]

_NOT_REACHED: tuple[Reason, ...] = ("unreachable", "timeout", "tls", "not_ready")


async def check_clusters(inventory: Inventory, settings: Settings) -> bool:
    """Whether all is well."""
    await inventory.configure(settings)
    await inventory.ask_hubs()
    await inventory.close()
    for problem in inventory.problems:
        _print("discovery", problem)
    if not inventory.clusters:
        _print("discovery", "no clusters found")
    well = bool(inventory.clusters) and not inventory.problems
    checks = [(cluster, asyncio.create_task(_examine(cluster, settings))) for cluster in inventory.clusters]
    for cluster, check in checks:
        findings = await check
        address = f" ({cluster.access.address})" if cluster.access.address else ""
        click.secho(printable(cluster.name + address), bold=True)
        for what, found in findings:
            _print(what, str(found) if found else None)
        well &= not any(found for _, found in findings)
    return well


async def _examine(cluster: Cluster, settings: Settings) -> Findings:
    listables = [each for _, each in Scope.of(settings, cluster.namespaces).listables()]
    async with Client(cluster.access, cluster.name) as client:
        outcomes = await asyncio.gather(*(probe(client, listable) for listable in listables))
    first = next(iter(outcomes[0].values()))
    if first and first.reason in _NOT_REACHED:
        return [("reachable", first)]
    if first and first.reason == "credentials":
        return [("credentials", first)]
    if first and first.reason == "unauthorized":
        return [("reachable", None), ("signed in", first)]
    if first and first.reason == "forbidden" and cluster.access.is_anonymous:
        cause = "its user has no token, tokenFile, client certificate or exec plugin"
        return [("reachable", None), ("signed in", Problem("credentials", cause))]
    if first and first.reason != "forbidden":
        return [("reachable", None), ("Kubernetes API", first)]
    rights: Findings = []
    metrics_api: Problem | None = None
    for listable, outcome in zip(listables, outcomes, strict=True):
        for action, problem in outcome.items():
            if isinstance(listable, Samples) and problem and problem.reason != "forbidden":
                metrics_api = problem
            else:
                rights.append((action, problem))
    # Without the right to ask, there is no telling whether it is there.
    answered = any(
        None in o.values() for each, o in zip(listables, outcomes, strict=True) if isinstance(each, Samples)
    )
    presence = [("metrics API", metrics_api)] if metrics_api or answered else []
    return [("reachable", None), ("signed in", None), *rights, *presence]


def _print(what: str, problem: str | None) -> None:
    mark = click.style("FAIL", fg="red") if problem else click.style("ok  ", fg="green")
    click.echo(f"  {mark}  {printable(f'{what}: {problem}' if problem else what)}")
