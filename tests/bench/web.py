"""Times each page, API path, rule and dashboard query on large simulated fleets. Needs `make tools`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from tests.bench.measuring import report, say
from tests.bench.peer_daemons import PRICES
from tests.deploy.boards import every_query, filled
from tests.support.kubecap import Kubecap
from tests.support.process import Process, flags
from tests.support.prometheus import Prometheus, scrape_job
from tests.support.tools import ROOT

METRICS_API = "/apis/metrics.k8s.io/v1beta1"
FLEETS = {
    "100 clusters": {"clusters": 100, "nodes": 50, "pods": 1500, "namespaces": 20},
    "1 cluster": {"clusters": 1, "nodes": 5000, "pods": 150_000, "namespaces": 500},
}
VIEWS = (
    "pools",
    "nodes",
    "namespaces",
    "workloads",
    "pods",
    "pending",
    "what-if",
    "cost",
    "quotas",
    "sources",
)
QUESTIONS = (
    "explore?level=workloads&sort=idle",
    "explore?level=pods&search=service-7",
    "node-plot",
    "top-nodes",
    "top-pods",
    "allocations?groups=cluster,pool",
    "allocations",
    "cost",
    "pending",
    "simulate-outage?worst=node",
    "simulate-consolidation",
)
PATHS = (
    "/",
    "/?cluster=FIRST",
    *(f"/?view={view}" for view in VIEWS),
    "/?cluster=FIRST&view=what-if",
    *(f"/api/v1/{question}" for question in QUESTIONS),
    f"{METRICS_API}/namespaces/team-1/pods?labelSelector=app%3Dnone",
    f"{METRICS_API}/nodes",
    f"{METRICS_API}/pods",
)
ROUNDS = 3


def milliseconds(work, *args, **options):
    began = time.perf_counter()
    work(*args, **options)
    return (time.perf_counter() - began) * 1000


def get(exporter, path):
    response = exporter.get(path, headers={"Accept-Encoding": "gzip"})
    assert response.status == 200, f"{path}: {response.status}"


def beside_scrapes(exporter, path):
    """Its median time, and that of the slowest scrape meanwhile."""
    scrapes = []
    with ThreadPoolExecutor(1) as asker:
        asking = asker.submit(lambda: [milliseconds(get, exporter, path) for _ in range(ROUNDS)])
        while not (scrapes and asking.done()):
            scrapes.append(milliseconds(get, exporter, "/metrics"))
            time.sleep(0.1)
    return f"{median(asking.result()):,.0f} ({max(scrapes):,.0f})"


def on_prometheus(exporter, folder):
    """The rules together, each dashboard's queries together, and the slowest of those."""
    rules = ROOT / "config/rules.yaml"
    job = scrape_job(exporter.address) | {"scrape_interval": "20s", "scrape_timeout": "20s"}
    groups = [group | {"interval": "20s"} for group in yaml.safe_load(rules.read_text())["groups"]]
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": groups}))
    with Prometheus(folder / "prometheus", [job], [folder / "rules.yaml"]) as prometheus:
        prometheus.wait_until(lambda: (prometheus.value("count_over_time(up[5m])") or 0) >= 3, timeout=300)
        evaluated = sum(group["evaluationTime"] for group in prometheus.api("rules")["groups"])
        times = {
            key: milliseconds(prometheus.api, "query", query=filled(q)) for key, q in every_query().items()
        }
        figures = {"Series": prometheus.value("scrape_samples_scraped"), "All rules": evaluated * 1000}
    for board in sorted({key[0] for key in times}):
        figures[f"Dashboard {board}"] = sum(took for key, took in times.items() if key[0] == board)
    say(f"The slowest query is that of {max(times, key=times.get)}")
    return {name: f"{each:,.0f}" for name, each in (figures | {"Slowest query": max(times.values())}).items()}


def measure(shape, folder):
    kubeconfig = folder / "kubeconfig"
    simulate = [sys.executable, "-m", "exporter.demo", *flags({"kubeconfig": kubeconfig, **shape})]
    config = {"interval": "1m", "reclaim": {"warm_up": "0s"}, **PRICES}
    with Process(simulate, folder / "simulator.log") as simulator:
        simulator.wait_until(lambda: "serving" in simulator.log, timeout=300)
        options = (f"--kubeconfig={kubeconfig}", "--all-contexts", "--web.enable-metrics-api")
        with Kubecap(folder, *options, config=config) as exporter:

            def simulated():
                return exporter.get("/metrics").text.count("\nkubecap_cluster_stranded_pods{")

            # For two kinds of loss and four causes.
            exporter.wait_until(simulated, equals=8 * shape["clusters"], timeout=600)
            first = exporter.get("/targets").json()[0]["labels"]["cluster"]
            times = {path: beside_scrapes(exporter, path.replace("FIRST", first)) for path in PATHS}
            return times | on_prometheus(exporter, folder)


def main():
    columns = []
    for name, shape in FLEETS.items():
        say(f"Running {name}")
        with TemporaryDirectory() as folder:
            columns.append(measure(shape, Path(folder)))
    rows = ((name, *(each[name] for each in columns)) for name in columns[0])
    report(("Milliseconds (and the slowest scrape meanwhile)", *FLEETS), rows)


if __name__ == "__main__":
    main()
