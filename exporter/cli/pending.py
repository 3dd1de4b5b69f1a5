"""kubecap pending."""

import click

from exporter.cli.options import Parsed, Target, asks_server, namespace_name, output_option, reads_once


@click.command()
@reads_once
@asks_server
@click.option("-n", "--namespace", type=Parsed("name", namespace_name), help="Only this namespace.")
@click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace, which is the default.")
@output_option("json")
def pending(target: Target, *, namespace: str | None, all_namespaces: bool, output: str) -> None:
    """Show what waits for a node or a quota, and what would help.

    \b
    Examples:
      kubecap pending --demo
      kubecap pending -n shop --all-contexts
    """
    from exporter.cli.ask import ask
    from exporter.cli.pending_output import show
    from exporter.queries.pending import Pending

    chosen = "" if all_namespaces else namespace or ""
    show(ask(target, Pending(namespace=chosen), if_forbidden=(chosen,) if chosen else ()), output)
