"""kubecap top node and kubecap top pod."""

import re
from collections.abc import Callable
from typing import Literal

import click

from exporter.cli.options import (
    SELECTOR,
    Parsed,
    Target,
    asks_server,
    namespace_name,
    output_option,
    reads_once,
)

_ALIASES = {"nodes": "node", "no": "node", "pods": "pod", "po": "pod"}


def _object_name(text: str) -> str:
    if not re.fullmatch(r"[\w.:-]+", text):
        raise ValueError(f"{text!r} is not the name of a node or pod")
    return text


_name = click.argument("name", type=Parsed("name", _object_name), required=False)
_selector = click.option("-l", "--selector", type=SELECTOR, help="Only those whose labels match.")
_sort_by = click.option("--sort-by", type=click.Choice(["cpu", "memory"]), help="Highest first.")
_no_headers = click.option("--no-headers", is_flag=True, help="Leave out the first line.")
_output = output_option("csv", "json")


def _field_selector(*fields: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def parse(text: str) -> str:
        from exporter.model.selectors import parse_selector

        if not all(term.key in fields and term.operator in ("In", "NotIn") for term in parse_selector(text)):
            raise ValueError(f"it can only compare {', '.join(fields)}, with = or !=")
        return text

    text = f"Only those whose fields match, of {', '.join(fields)}."
    return click.option("--field-selector", type=Parsed("selector", parse), help=text)


class _WithAliases(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, _ALIASES.get(cmd_name, cmd_name))


@click.group(cls=_WithAliases)
def top() -> None:
    """Show what nodes or pods use now, across clusters.

    \b
    Examples:
      kubecap top node --all-contexts
      kubecap top pod -A --sort-by memory --demo
    """


@top.command()
@_name
@reads_once
@asks_server
@_selector
@_sort_by
@_field_selector("metadata.name")
@_no_headers
@_output
@click.option("--show-capacity", is_flag=True, help="Percent of capacity, rather than of allocatable.")
def node(
    target: Target,
    *,
    name: str | None,
    selector: str | None,
    field_selector: str | None,
    sort_by: Literal["cpu", "memory"] | None,
    output: str,
    no_headers: bool,
    show_capacity: bool,
) -> None:
    """Show the cpu and memory that nodes use.

    \b
    Examples:
      kubecap top node --demo
      kubecap top node --context 'prod-*' --sort-by cpu
      kubecap top node -l karpenter.sh/nodepool=batch
    """
    from exporter.cli.ask import ask
    from exporter.cli.top_output import show_nodes
    from exporter.queries.top import TopNodes

    query = TopNodes(
        name=name or "",
        selector=selector or "",
        field_selector=field_selector or "",
        sort_by=sort_by,
        of_capacity=show_capacity,
    )
    show_nodes(ask(target, query), output, headers=not no_headers)


@top.command()
@_name
@reads_once
@asks_server
@click.option(
    "-n", "--namespace", type=Parsed("name", namespace_name), help="[default: each context's namespace]"
)
@click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace.")
@_selector
@_sort_by
@_field_selector("metadata.name", "metadata.namespace", "spec.nodeName")
@_no_headers
@_output
@click.option("--containers", is_flag=True, help="A line for each container.")
@click.option("--sum", "with_sum", is_flag=True, help="End with the total.")
def pod(
    target: Target,
    *,
    name: str | None,
    namespace: str | None,
    all_namespaces: bool,
    selector: str | None,
    field_selector: str | None,
    sort_by: Literal["cpu", "memory"] | None,
    output: str,
    no_headers: bool,
    containers: bool,
    with_sum: bool,
) -> None:
    """Show the cpu and memory that pods use.

    \b
    Examples:
      kubecap top pod -A --demo
      kubecap top pod -n shop -l app=web --all-contexts --sum
      kubecap top pod web-0 --containers
    """
    from exporter.cli.ask import ask
    from exporter.cli.top_output import show_pods
    from exporter.queries.top import TopPods

    query = TopPods(
        name=name or "",
        selector=selector or "",
        field_selector=field_selector or "",
        sort_by=sort_by,
        namespace="" if all_namespaces else namespace,
        containers=containers,
    )
    show_pods(ask(target, query), output, headers=not no_headers, containers=containers, with_sum=with_sum)
