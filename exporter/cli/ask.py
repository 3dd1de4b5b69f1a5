"""Puts a question to the clusters, to saved files or to a running kubecap."""

from typing import Any

from exporter.cli.options import Target
from exporter.queries.query import Answer, Query


def ask(target: Target, query: Query[Any, Answer], if_forbidden: tuple[str, ...] = ()) -> Answer:
    """`if_forbidden` are namespaces to make do with, lacking the permission to list all pods."""
    # Each way has imports that take longer than the other's whole answer.
    if target.servers.urls:
        from exporter.cli.ask_server import ask_servers

        return ask_servers(target, query)
    from exporter.cli.read_clusters import read_clusters

    read = read_clusters(target, query.reads, if_forbidden)
    return read.join(query.answer(read.clusters))
