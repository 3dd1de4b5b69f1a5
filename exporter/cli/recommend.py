"""kubecap recommend."""

import click

from exporter.cli.options import Target, list_option, namespace_name, output_option, reads_once
from exporter.cli.recommend_options import HistoryFlags, history_options


@click.command()
@click.argument("names", nargs=-1, metavar="[WORKLOAD]...")
@reads_once
@list_option("-n", "--namespace", "namespaces", metavar="names", parse=namespace_name, help="Only these.")
@history_options
@output_option("json", "csv", "patch")
def recommend(
    target: Target, *, names: tuple[str, ...], namespaces: tuple[str, ...], history: HistoryFlags, output: str
) -> None:
    """Say what each container should request.

    The advice rests on history in Prometheus. A WORKLOAD is a name or a glob. Nothing is applied.

    \b
    Examples:
      kubecap recommend --demo
      kubecap recommend --prometheus.url http://localhost:9090 -n shop
      kubecap recommend --config.file kubecap.yaml -n shop web -o patch
    """
    from exporter.cli.read_clusters import read_clusters
    from exporter.cli.recommend_history import Recommender
    from exporter.cli.recommend_output import show
    from exporter.history.recommend import Sizing

    sizing = Sizing(namespaces=namespaces, names=names, patches=output == "patch")
    recommender = Recommender(target, history, sizing)
    read = read_clusters(target, recommender.reads)
    show(read.join(recommender.answer(read)), output)
