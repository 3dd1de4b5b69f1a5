"""The dashboards as JSON."""

import json

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana import cluster, cost, fleet, health, planning, sizing, teams
from grafana.promql import CLUSTER


def dashboards(cluster_label: str, indent: int | None = 2) -> dict[str, str]:
    """Each dashboard's JSON, by file name."""
    boards = [module.dashboard() for module in (fleet, cluster, planning, teams, sizing, cost, health)]
    return {
        f"{board.uid}.json": json.dumps(board, cls=JSONEncoder, indent=indent).replace(CLUSTER, cluster_label)
        + "\n"
        for board in boards
    }
