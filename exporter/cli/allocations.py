"""kubecap allocations."""

from typing import Any

import click

from exporter.cli.options import (
    SELECTOR,
    Target,
    asks_server,
    group_option,
    list_option,
    namespace_name,
    one_of,
    output_option,
    reads_once,
)

_GROUPS = ("resource", "cluster", "pool", "zone", "node", "namespace", "workload", "pod", "container")
_COLUMNS: tuple[Any, ...] = (
    "name",
    "utilization",
    "requested",
    "limit",
    "allocatable",
    "free",
    "schedulable",
    "reclaimable",
    "idle",
    "ceiling",
    "growth",
)
_SYNONYMS = {"usage": "utilization", "requests": "requested", "limits": "limit"}


def _sort_key(text: str) -> tuple[str, bool]:
    """The column, and whether it descends."""
    column, _, direction = text.lower().partition(" ")
    descends = one_of(direction.strip() or "asc", ("asc", "desc")) == "desc"
    return one_of(_SYNONYMS.get(column, column), _COLUMNS), descends


@click.command()
@reads_once
@asks_server
@group_option(_GROUPS, "resource,node,pod; and cluster, if several")
@list_option(
    "-r", "--resource-name", "resources", metavar="text", help="Only resources with this in their name."
)
@list_option(
    "-n",
    "--namespace",
    "namespaces",
    metavar="names",
    parse=namespace_name,
    help="Only these namespaces' pods.",
)
@click.option("-l", "--selector", type=SELECTOR, help="Only nodes whose labels match.")
@click.option("--untainted", is_flag=True, help="Only nodes with no NoSchedule or NoExecute taint.")
@list_option(
    "--ignore-taints",
    "ignored_taints",
    metavar="key[=value]",
    is_flag=False,
    flag_value="*",
    help="As --untainted, but these taints do not count; with none named, no taint does.",
)
@click.option("-u", "--utilization", is_flag=True, help="Add what pods use now.")
@click.option("--schedulable", is_flag=True, help="Add to CSV or JSON what the scheduler can still hand out.")
@click.option("--reclaimable", is_flag=True, help="Add what lower-priority work could still use.")
@click.option("--idle", is_flag=True, help="Add what is requested and not needed.")
@click.option(
    "--ceiling", is_flag=True, help="Add how far autoscalers can grow. A table by pool has it anyway."
)
@click.option("-z", "--show-zero", is_flag=True, help="Keep the rows that have nothing.")
@list_option(
    "-s",
    "--sort",
    "order",
    metavar="columns",
    parse=_sort_key,
    hints=_COLUMNS,
    default=["requested DESC, name"],
    help="Columns, each with ASC or DESC.  [default: requested DESC, name]",
)
@click.option(
    "--used-mode",
    type=click.Choice(["max_request_limit", "only_request"]),
    default="max_request_limit",
    show_default=True,
    help="What Free takes from Allocatable.",
)
@output_option("csv", "json")
def allocations(
    target: Target,
    *,
    groups: tuple[str, ...],
    resources: tuple[str, ...],
    namespaces: tuple[str, ...],
    selector: str | None,
    untainted: bool,
    ignored_taints: tuple[str, ...],
    utilization: bool,
    schedulable: bool,
    reclaimable: bool,
    idle: bool,
    ceiling: bool,
    show_zero: bool,
    order: tuple[tuple[str, bool], ...],
    used_mode: str,
    output: str,
) -> None:
    """Show requests and limits against allocatable, as a tree.

    \b
    Examples:
      kubecap allocations --demo -g cluster,pool -u
      kubecap allocations -r gpu --all-contexts
      kubecap allocations -g namespace,workload -r cpu,memory -o csv
      kubecap allocations -g namespace -s 'idle DESC'
    """
    from exporter.cli.allocations_output import show
    from exporter.cli.ask import ask
    from exporter.queries.allocations import Allocations

    sorted_by = [column for column, _ in order]
    grows = (
        ceiling or (output == "table" and "pool" in groups) or not {"ceiling", "growth"}.isdisjoint(sorted_by)
    )
    optional = {
        "ceiling": grows,
        "growth": grows,
        "utilization": utilization,
        "idle": idle,
        # Scripts count on the columns of CSV, which are kubectl-view-allocations'.
        "schedulable": schedulable or output == "table",
        "reclaimable": reclaimable,
    }
    query = Allocations(
        groups=tuple(dict.fromkeys(groups)),
        columns=tuple(column for column in _COLUMNS[1:] if optional.get(column, True) or column in sorted_by),
        resources=resources,
        namespaces=namespaces,
        selector=selector or "",
        ignored_taints=ignored_taints if ignored_taints or untainted else ("*",),
        show_zero=show_zero,
        order=order,
        limits_count=used_mode == "max_request_limit",
    )
    show(ask(target, query, if_forbidden=namespaces), output)
