"""Tries each cluster for `kubecap check`, and prints the findings."""

import asyncio
from collections.abc import Iterator

import click

from exporter.capacity.assessment import Assessment, assess
from exporter.capacity.cost import PRICED_KINDS, price_findings
from exporter.cli.cluster_jobs import Jobs
from exporter.cli.terminal import let_plugins_prompt, tell
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.discovery.inventory import Inventory
from exporter.errors import InputError
from exporter.kube.auth.credentials import check_offline
from exporter.kube.http.client import Client
from exporter.kube.http.errors import DENIED_ON_THE_WAY, ClusterError
from exporter.kube.http.proxy import proxy_for
from exporter.kube.kinds.table import KINDS, NODES, PODS
from exporter.kube.sync.once import read_once
from exporter.kube.sync.probe import Finding, probe
from exporter.logs import printable
from exporter.model.health import Problem, Reason
from exporter.timing import Timing

_Line = tuple[str, str]
"""A mark such as `ok`, and its text."""

_NOT_REACHED: tuple[Reason, ...] = ("unreachable", "timeout", "tls", "not_ready")


async def check_files(inventory: Inventory, settings: Settings) -> None:
    """Raises InputError with what `serve` would refuse or log before it runs a plugin or connects."""
    await inventory.configure(settings)
    await inventory.close()
    hubs = await inventory.hubs()
    clusters, problems = [*inventory.clusters, *hubs.clusters], [*inventory.file_problems, *hubs.problems]
    for cluster in clusters:
        try:
            await check_offline(cluster.access)
            proxy_for(cluster.access)
        except ClusterError as error:
            problems.append(f"{cluster.name}: {error.problem.cause}")
    if problems:
        raise InputError("; ".join(problems))
    if not clusters:
        tell("Note", "no clusters to watch yet")


async def check_clusters(inventory: Inventory, settings: Settings, timing: Timing) -> bool:
    """Whether all is well."""
    let_plugins_prompt()
    await inventory.configure(settings)
    priced: dict[str, Assessment] = {}
    checks = await Jobs(inventory, (), lambda cluster: _examine(cluster, settings, timing, priced)).start()
    for problem in inventory.problems:
        _print("FAIL", f"discovery: {problem}")
    if not inventory.clusters:
        _print("FAIL", "discovery: no clusters found")
    well = bool(inventory.clusters) and not inventory.problems
    for cluster, check in checks:
        lines = await check
        address = f" ({cluster.access.address})" if cluster.access.address else ""
        click.secho(printable(cluster.name + address), bold=True)
        for line in lines:
            _print(*line)
        well &= all(mark != "FAIL" for mark, _ in lines)
    for finding in price_findings(
        {each.name: priced[each.name] for each, _ in checks if each.name in priced}
    ):
        tell("Note", f"prices: {finding}")
    return well


async def _examine(
    cluster: Cluster, settings: Settings, timing: Timing, priced: dict[str, Assessment]
) -> list[_Line]:
    """A cluster with prices also has its nodes put in `priced`."""
    scope = cluster.scope(settings)
    async with Client(cluster.access, cluster.name, timing) as client:
        probes = await asyncio.gather(*(probe(client, each) for each in scope.requests(KINDS)))
        findings = [finding for each in probes for finding in each]
        if scope.settings.prices:
            is_readable = not any(each.problem for each in findings if each.request.kind is NODES)
            snapshot, _ = await read_once(client, scope.requests(PRICED_KINDS * is_readable), None)
            priced[cluster.name] = assess(snapshot, scope.settings)
    first = findings[0].problem
    if first and first.reason in _NOT_REACHED:
        return [_line("reachable", first)]
    if first and first.reason == "credentials":
        return [_line("credentials", first)]
    if first in DENIED_ON_THE_WAY:
        return [_line("reachable"), _line("authenticated"), _line("authorized", first)]
    if first and first.reason == "forbidden" and cluster.access.is_anonymous:
        first = Problem("credentials", "its user has no token, tokenFile, client certificate or exec plugin")
    if first and first.reason != "forbidden":
        step = "authenticated" if first.reason in ("credentials", "unauthorized") else "Kubernetes API"
        return [_line("reachable"), _line(step, first)]
    return [_line("reachable"), _line("authenticated"), *_describe(findings)]


def _describe(findings: list[Finding]) -> Iterator[_Line]:
    for each in findings:
        kind, action = each.request.kind, each.request.action(each.verb)
        if each.skipped == "forbidden":
            yield "skip", f"{action}: not permitted; granting it would add {kind.gives}"
        elif each.is_empty and kind is PODS and each.request.namespace:
            yield "note", f"{action}: there are none; is the namespace's name right?"
        elif not each.skipped:
            yield _line(action, each.problem)
    if absent := dict.fromkeys(
        each.request.kind.resource for each in findings if each.skipped == "not_served"
    ):
        yield "skip", f"not served here: {', '.join(absent)}"


def _line(what: str, problem: Problem | None = None) -> _Line:
    return ("FAIL", f"{what}: {problem}") if problem else ("ok", what)


def _print(mark: str, text: str) -> None:
    colour = {"ok": "green", "FAIL": "red"}.get(mark, "yellow")
    click.echo(f"  {click.style(f'{mark:4}', fg=colour)}  {printable(text)}")
