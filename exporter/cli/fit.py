"""kubecap fit."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from exporter.cli.options import INPUT_FILE, Parsed, Target, list_option, reads_once

if TYPE_CHECKING:
    from exporter.model.selectors import Toleration

_EFFECTS = "NoSchedule|PreferNoSchedule|NoExecute"


def _nanos(text: str) -> int:
    from exporter.model.quantity import parse_nanos

    return parse_nanos(text)


def _pair(text: str, example: str) -> tuple[str, str]:
    if not (pair := re.fullmatch(r"([\w./-]+)=([\w.+-]*)", text)):
        raise ValueError(f"{text!r} is not of the form {example}")
    return pair[1], pair[2]


def _resource(text: str) -> tuple[str, int]:
    name, quantity = _pair(text, "nvidia.com/gpu=1")
    return name, _nanos(quantity)


def _toleration(text: str) -> "Toleration":
    from exporter.model.selectors import Toleration

    if not (parts := re.fullmatch(rf"([\w./-]+)(?:=([\w.-]*))?(?::({_EFFECTS}))?", text)):
        raise ValueError(f"{text!r} is not of the form KEY[=VALUE][:{_EFFECTS}]")
    return Toleration(parts[1], "Exists" if parts[2] is None else "Equal", parts[2] or "", parts[3] or "")


@click.command()
@reads_once
@click.option("--cpu", type=Parsed("quantity", _nanos), help="What each pod requests, such as 2 or 500m.")
@click.option("--memory", type=Parsed("quantity", _nanos), help="What each pod requests, such as 4Gi.")
@list_option("--resource", "resources", metavar="name=quantity", parse=_resource, help="Any other request.")
@click.option(
    "-f", "--filename", type=INPUT_FILE, help="A manifest, or - for stdin, in place of the three above."
)
@list_option(
    "--node-selector",
    "node_selector",
    metavar="key=value",
    parse=lambda text: _pair(text, "kubernetes.io/arch=arm64"),
    help="A label that nodes must have.",
)
@list_option(
    "--toleration",
    "tolerations",
    metavar="key[=value][:effect]",
    parse=_toleration,
    help="A taint to put up with.",
)
@click.option(
    "--replicas",
    type=click.IntRange(0),
    metavar="N",
    help="Exit with 3 unless one cluster has room for N.  [default: the manifest's, or 1]",
)
@click.option("--spread", is_flag=True, help="Let the clusters share the replicas between them.")
@click.option("--nodes", "by_node", is_flag=True, help="Add a line for each node.")
@click.option("-o", "--output", type=click.Choice(["table", "json"]), default="table", show_default=True)
def fit(
    target: Target,
    *,
    cpu: int | None,
    memory: int | None,
    resources: tuple[tuple[str, int], ...],
    filename: Path | None,
    node_selector: tuple[tuple[str, str], ...],
    tolerations: tuple["Toleration", ...],
    replicas: int | None,
    spread: bool,
    by_node: bool,
    output: str,
) -> None:
    """Count how many more pods fit on today's nodes.

    \b
    Examples:
      kubecap fit --cpu 2 --memory 4Gi --demo
      kubecap fit --resource nvidia.com/gpu=1 --toleration nvidia.com/gpu
      kubecap fit -f deployment.yaml --replicas 40 --all-contexts
    """
    requests = {
        name: nanos for name, nanos in [("cpu", cpu), ("memory", memory), *resources] if nanos is not None
    }
    if bool(requests) == bool(filename):
        raise click.UsageError("give either -f, or some of --cpu, --memory and --resource")
    if filename == Path("-") and filename in target.files:
        raise click.UsageError("only one of -f and --file can read stdin")

    from msgspec.structs import replace

    from exporter.cli.fit_report import show
    from exporter.cli.terminal import read_input
    from exporter.config.disk import MAX_BYTES
    from exporter.files.manifests import Workload, read_workloads
    from exporter.model.quantity import round_up
    from exporter.model.shape import Shape

    def with_flags(workload: Workload) -> Workload:
        shape = replace(
            workload.shape,
            node_selector={**workload.shape.node_selector, **dict(node_selector)},
            tolerations=workload.shape.tolerations + tolerations,
        )
        return replace(workload, shape=shape, replicas=workload.replicas if replicas is None else replicas)

    if filename:
        workloads = read_workloads(*read_input(filename, MAX_BYTES))
    else:
        workloads = [Workload("", Shape(round_up(requests)), replicas=1)]
    show(target, list(map(with_flags, workloads)), spread=spread, by_node=by_node, output=output)
