"""Costs as a month at the present rate. Each sum is of one currency."""

from exporter.capacity.cost import HOURS_A_MONTH
from exporter.queries.cost_table import UNALLOCATED
from grafana import queries as q
from grafana.promql import CLUSTER, Scope, labels

TEAM_LABELS = "label_names(kubecap_(namespace|workload)_cost)"
NO_TEAM = "(none)"

_CURRENCY = q.clusters.total("cluster_currency_info", CLUSTER, "currency")

UNPRICED_NODES = q.sum_or_unknown(q.clusters.total("cluster_unpriced_nodes", CLUSTER), q.CLUSTER_UP, CLUSTER)
CLUSTERS_LEFT_OUT = (
    f"count({q.CLUSTER_UP} unless {q.clusters.total('cluster_unallocated_cost', CLUSTER)})"
    f" or 0 * count({q.CLUSTER_UP})"
)


def _monthly(hourly: str, *by: str) -> str:
    """`hourly` is by cluster, or finer."""
    in_currency = f"({hourly}) * on ({CLUSTER}) group_left (currency) {_CURRENCY}"
    return f"{HOURS_A_MONTH} * sum by ({labels(*by, 'currency')}) ({in_currency})"


def monthly(family: str, *by: str) -> str:
    return _monthly(q.clusters.total(family, *dict.fromkeys((CLUSTER, *by))), *by)


def _of_teams(scope: Scope, measure: str) -> str:
    """Only a workload's series have its pods' labels, and with `detail: namespace` there are none."""
    finest = f" or on ({CLUSTER}) ".join(
        scope.total(f"{level}_{measure}", CLUSTER, "$team") for level in ("workload", "namespace")
    )
    return f'label_replace({q.with_label(finest, "team", NO_TEAM)}, "team", "$1", "$team", "(.+)")'


def by_team(*matchers: str) -> str:
    """With a row for what no pod pays, so that the rows add up to the nodes."""
    scope = q.clusters.where(*matchers)
    unallocated = q.with_label(scope.total("cluster_unallocated_cost", CLUSTER), "team", UNALLOCATED)
    return _monthly(f"{_of_teams(scope, 'cost')} or {unallocated}", "team")


IDLE_BY_TEAM = _monthly(_of_teams(q.clusters, "idle_cost"), "team")
TEAM_SHARE = f"{by_team()} / on (currency) group_left () (sum by (currency) ({by_team()}) > 0)"
