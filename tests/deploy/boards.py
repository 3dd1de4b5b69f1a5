"""The dashboards' queries, and a real Prometheus to ask."""

import json
import re
from functools import cache

from exporter.demo.fleet import PLANS
from grafana.render import dashboards
from tests.deploy.chart import MONITORED, render, the
from tests.support.prometheus import Prometheus
from tests.support.waiting import eventually

CLUSTERS = {plan.name for plan in PLANS}
VARIABLES = {
    "cluster": ".*",
    "pool": ".*",
    "namespace": ".*",
    "workload": ".*",
    "resource": "cpu",
    "team": "namespace",
    "__rate_interval": "1m",
}


@cache
def boards(cluster_label="cluster"):
    return {board["uid"]: board for board in map(json.loads, dashboards(cluster_label).values())}


def panels(board):
    return [panel for panel in board["panels"] if "targets" in panel]


def every_query(cluster_label="cluster"):
    return {
        (uid.removeprefix("kubecap-"), panel["type"], panel["title"], target["refId"]): target["expr"]
        for uid, board in boards(cluster_label).items()
        for panel in panels(board)
        for target in panel["targets"]
    }


def queries(cluster_label="cluster"):
    """Those that need neither the recording rules nor days of history."""
    every = every_query(cluster_label)
    return {key: query for key, query in every.items() if not re.search(r"pool:kubecap|ceil\(", query)}


def query_of(board, title, column=None):
    """Of a stat, of a table's column by its heading, or else of a table's last, which is its note."""
    [panel] = [each for each in panels(boards()[f"kubecap-{board}"]) if each["title"] == title]
    by_field = {f"Value #{target['refId']}": target["expr"] for target in panel["targets"]}
    by_heading = {
        setting["value"]: by_field.get(override["matcher"]["options"])
        for override in panel["fieldConfig"]["overrides"]
        for setting in override["properties"]
        if setting["id"] == "displayName"
    }
    return by_heading[column] if column else panel["targets"][-1]["expr"]


def filled(query, **chosen):
    return re.sub(r"\$([a-z_]+)", lambda match: (VARIABLES | chosen)[match[1]], query)


def answer(prometheus, query, **chosen):
    return {frozenset(labels.items()): value for labels, value in prometheus.query(filled(query, **chosen))}


def watch(folder, exporters):
    """A Prometheus whose targets have the labels that the Prometheus Operator gives them."""
    folder.mkdir()
    [endpoint] = the(render(folder, MONITORED), "ServiceMonitor")["spec"]["endpoints"]
    labels = {"namespace": "monitoring", "container": "kubecap", "node": "hub-1", "endpoint": "web"}
    job = {
        "job_name": "name-of-the-service",
        "honor_labels": endpoint["honorLabels"],
        "static_configs": [
            {"targets": [exporter.address], "labels": labels | {"pod": name}}
            for name, exporter in exporters.items()
        ],
        "relabel_configs": [
            {key.replace("Label", "_label"): value for key, value in step.items()}
            for step in endpoint["relabelings"]
        ],
    }
    return Prometheus(folder, [job], [folder.parent / "rules.yaml"])


def wait_for_figures(exporter, label):
    def clusters():
        scrape = exporter.scrape()
        sampled = scrape.by("kubecap_cluster_reclaimable", label, resource="cpu")
        return sampled.keys() & scrape.by("kubecap_cluster_stranded_pods", label, loss="node", cause="room")

    eventually(clusters, equals=CLUSTERS)
