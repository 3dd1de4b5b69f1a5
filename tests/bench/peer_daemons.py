"""Measures long-running exporters side by side: memory, CPU, scrape time and start-up."""

import itertools
import re
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from isal import igzip

from tests.bench.measuring import cpu_seconds, peak_megabytes, say
from tests.bench.peer_cluster import churn
from tests.support.control_plane import Scheduler
from tests.support.kubecap import Kubecap
from tests.support.process import Process, flags, free_port
from tests.support.web import fetch

SCRAPE_INTERVAL = 15
CHANGES_PER_SECOND = 50
PRICES = {"prices": {"rates": {"cpu": 0.03, "memory": 0.004}}}
_GZIP = {"Accept-Encoding": "gzip"}
_START_DEADLINE = 300
_STATE_FAMILIES = (
    "kube_node_spec_unschedulable",
    "kube_node_status_allocatable",
    "kube_node_status_capacity",
    "kube_node_status_condition",
    "kube_pod_container_resource_limits",
    "kube_pod_container_resource_requests",
    "kube_pod_owner",
    "kube_pod_status_phase",
)


class Daemon(NamedTuple):
    name: str
    start: Callable  # from a control plane to a Process that has `get`
    path: str
    pods_in: Callable  # from a scrape's text to the number of pods that it accounts for
    ready_path: str | None = None  # asked first, where scraping a partial list would slow the start


class Totals(NamedTuple):
    memory: float
    quiet_cpu: float
    churn_cpu: float
    slow_usage_cpu: float
    scrape: float
    start: float


def kubecap(name, *args):
    def start(plane):
        # Without a warm-up, the families that need one are paid for from the first refresh.
        folder, config = plane.folder / name.replace(" ", ""), {"reclaim": {"warm_up": "0s"}, **PRICES}
        return Kubecap(folder, f"--kubeconfig={plane.kubeconfig}", *args, config=config)

    def pods_in(text):
        slots = re.search(rb'\nkubecap_cluster_requests\{.*resource="pods".*\} (\S+)', text)
        has_every_source = b"\nkubecap_cluster_reclaimable{" in text
        return float(slots[1]) if slots and has_every_source else 0

    return Daemon(name, start, "/metrics", pods_in)


def scheduler():
    def pods_in(text):
        return len(re.findall(rb'\nkube_pod_resource_request\{.*resource="cpu"', text))

    return Daemon("kube-scheduler", Scheduler, "/metrics/resources", pods_in, "/readyz")


def kube_state_metrics(binary):
    start = partial(_KubeStateMetrics, binary)
    return Daemon("kube-state-metrics", start, "/metrics", lambda text: text.count(b"\nkube_pod_owner{"))


class _KubeStateMetrics(Process):
    """Cut down to the families that a capacity dashboard needs."""

    def __init__(self, binary, plane):
        self._port = free_port()
        options = {
            "kubeconfig": plane.kubeconfig,
            "host": "127.0.0.1",
            "port": self._port,
            "telemetry-host": "127.0.0.1",
            "telemetry-port": free_port(),
            "resources": "nodes,pods",
            "metric-allowlist": ",".join(_STATE_FAMILIES),
            "enable-gzip-encoding": "true",
        }
        super().__init__([binary, *flags(options)], plane.folder / "kube-state-metrics.log")

    def get(self, path, **options):
        return fetch(f"http://127.0.0.1:{self._port}{path}", **options)


def measure(daemons, plane, replicas, *, rounds, seconds):
    """Figures by name. Starts are timed one at a time; then all run together, under the same load."""
    pods = len(replicas)
    starts = {daemon: [] for daemon in daemons}
    for _, daemon in itertools.product(range(rounds), daemons):
        say(f"Timing the start of {daemon.name}")
        with ExitStack() as alone:
            began = time.perf_counter()
            starts[daemon].append(started(daemon, plane, pods, alone)[1] - began)

    with ExitStack() as together:
        say("Starting all together")
        running = {daemon: started(daemon, plane, pods, together)[0] for daemon in daemons}
        _scrape_for(SCRAPE_INTERVAL, running, pods)  # lets the work of starting die down
        say(f"Scraping for {seconds} s, with no pod changing")
        quiet_cpu, scrapes = _scrape_for(seconds, running, pods)
        say("Scraping with new usage only once a minute")
        plane.usage.resolution = 60
        slow_usage_cpu, _ = _scrape_for(max(60, seconds // 2), running, pods)
        plane.usage.resolution = SCRAPE_INTERVAL
        say(f"Scraping for {seconds} s, with {CHANGES_PER_SECOND} pod changes a second")
        with churn(plane, replicas, CHANGES_PER_SECOND) as rate:
            churn_cpu, _ = _scrape_for(seconds, running, pods)
        print(f"The churn came to {rate.result():.1f} pod changes a second.")
        return {
            daemon.name: Totals(
                memory=peak_megabytes(process),
                quiet_cpu=quiet_cpu[daemon],
                churn_cpu=churn_cpu[daemon],
                slow_usage_cpu=slow_usage_cpu[daemon],
                scrape=statistics.median(scrapes[daemon]) * 1000,
                start=statistics.median(starts[daemon]),
            )
            for daemon, process in running.items()
        }


def started(daemon, plane, pods, stack):
    """The process, and the moment at which its first whole scrape arrived."""
    process = stack.enter_context(daemon.start(plane))
    if daemon.ready_path:
        process.wait_until(lambda: process.get(daemon.ready_path).status == 200, timeout=_START_DEADLINE)
    return process, process.wait_until(lambda: _whole_scrape(daemon, process, pods), timeout=_START_DEADLINE)


def _whole_scrape(daemon, process, pods):
    """The moment at which the scrape arrived, before the time that it takes to check it."""
    response = process.get(daemon.path, headers=_GZIP)
    arrived = time.perf_counter()
    assert response.headers["Content-Encoding"] == "gzip", f"{daemon.name} did not answer with gzip"
    seen = daemon.pods_in(igzip.decompress(response.body))
    assert seen >= pods, f"{daemon.name} accounts for {seen} of {pods} pods"
    return arrived


def _scrape_for(seconds, running, pods):
    """CPU seconds per minute, and scrape times. Scrapes take turns, spread over the interval."""
    began = time.perf_counter()
    before = {daemon: cpu_seconds(process) for daemon, process in running.items()}
    times = {daemon: [] for daemon in running}
    turns = list(running.items()) * (seconds // SCRAPE_INTERVAL)
    for turn, (daemon, process) in enumerate(turns, 1):
        asked = time.perf_counter()
        times[daemon].append(_whole_scrape(daemon, process, pods) - asked)
        time.sleep(max(0, began + turn * SCRAPE_INTERVAL / len(running) - time.perf_counter()))
    minutes = (time.perf_counter() - began) / 60
    cpu = {daemon: (cpu_seconds(process) - before[daemon]) / minutes for daemon, process in running.items()}
    return cpu, times
