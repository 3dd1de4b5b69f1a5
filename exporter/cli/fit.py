"""kubecap fit."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from exporter.cli.options import (
    INPUT_FILE,
    Parsed,
    Target,
    asks_server,
    list_option,
    namespace_name,
    output_option,
    reads_once,
)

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
    if name == "pods":
        raise ValueError("a pod cannot request pods; give --replicas")
    return name, _nanos(quantity)


def _toleration(text: str) -> "Toleration":
    from exporter.model.selectors import Toleration

    if not (parts := re.fullmatch(rf"([\w./-]+)(?:=([\w.-]*))?(?::({_EFFECTS}))?", text)):
        raise ValueError(f"{text!r} is not of the form KEY[=VALUE][:{_EFFECTS}]")
    return Toleration(parts[1], "Exists" if parts[2] is None else "Equal", parts[2] or "", parts[3] or "")


@click.command()
@reads_once
@asks_server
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
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    help="Ask for N more pods of each workload.  [default: what the manifest makes, or 1]",
)
@click.option(
    "-n",
    "--namespace",
    type=Parsed("name", namespace_name),
    help="Where the pods go, unless the manifest says.  [default: with -f, each context's namespace]",
)
@click.option("--allow-growth", is_flag=True, help="Count the nodes that autoscalers may still add.")
@click.option("--spread", is_flag=True, help="Let the clusters share the replicas between them.")
@click.option("--nodes", "by_node", is_flag=True, help="Add a line for each node.")
@output_option("json")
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
    namespace: str | None,
    allow_growth: bool,
    spread: bool,
    by_node: bool,
    output: str,
) -> None:
    """Say whether pods would all be admitted and placed.

    Exits with 0 if they fit, with 3 if they do not, and with 1 if it cannot tell.

    \b
    Examples:
      kubecap fit --cpu 2 --memory 4Gi --demo
      kubecap fit --resource nvidia.com/gpu=1 --toleration nvidia.com/gpu
      helm template shop ./chart | kubecap fit -f - -n shop
      kubecap fit -f deployment.yaml --replicas 40 --all-contexts
    """
    requests = {
        name: nanos for name, nanos in [("cpu", cpu), ("memory", memory), *resources] if nanos is not None
    }
    if bool(requests) == bool(filename):
        raise click.UsageError("give either -f, or some of --cpu, --memory and --resource")
    if filename == Path("-") and filename in target.files:
        raise click.UsageError("only one of -f and --file can read stdin")

    from exporter.cli.ask import ask
    from exporter.cli.fit_report import show
    from exporter.cli.terminal import read_input
    from exporter.config.disk import MAX_BYTES
    from exporter.files.manifests import read_manifest
    from exporter.placement.launch import Wishes
    from exporter.placement.manifest import of_requests
    from exporter.queries.fit import Fit

    manifest = read_manifest(*read_input(filename, MAX_BYTES)) if filename else of_requests(requests)
    query = Fit(
        manifest=manifest.narrowed(dict(node_selector), tolerations),
        namespace=namespace or (None if filename else ""),
        wishes=Wishes(more=replicas, allow_growth=allow_growth, by_node=by_node),
        spread=spread,
    )
    show(ask(target, query), output, by_node=by_node)
