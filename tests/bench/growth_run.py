"""One scenario of the growth benchmark: start, a quiet phase for CPU, a probed phase, a crowd of scrapers."""

import http.client
import math
import re
import signal
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import MappingProxyType
from typing import NamedTuple

from isal import igzip

from exporter.web.connections import MOST_ANSWERS
from tests.bench.measuring import cpu_seconds, peak_megabytes, resident_megabytes
from tests.bench.peer_daemons import PRICES
from tests.support.kubecap import Kubecap
from tests.support.process import Process, flags

INTERVAL = 15
_PROBE_PAUSE, _SCRAPE_PAUSE = 0.005, 0.1
_DEADLINE = 600
_GZIP = {"Accept-Encoding": "gzip"}


class Scenario(NamedTuple):
    sizes: dict  # the simulator's options
    switches: tuple = ()
    config: Mapping = MappingProxyType({})
    relist: bool = False

    def scaled(self, factor):
        scaled = {key: math.ceil(self.sizes[key] * factor) for key in ("nodes", "pods")}
        return self._replace(sizes=self.sizes | scaled)

    @property
    def clusters(self):
        return self.sizes.get("clusters", 1)


class Totals(NamedTuple):
    start: float
    memory: float
    cpu: float
    scrape_p99: float
    probe_p99: float
    stall: float
    body: float
    crowd_memory: float


def measure(scenario, folder, intervals):
    kubeconfig = folder / "kubeconfig"
    options = flags({"kubeconfig": kubeconfig, **scenario.sizes})
    command = [sys.executable, "-m", "exporter.demo", *options, *scenario.switches]
    # Without a warm-up, the families that need one are paid for from the first refresh.
    config = {"reclaim": {"warm_up": "0s"}, **PRICES, **scenario.config}
    with Process(command, folder / "simulator.log") as simulator:
        simulator.wait_until(lambda: "serving" in simulator.log, timeout=_DEADLINE)
        began = time.perf_counter()
        with Kubecap(
            folder / "kubecap", f"--kubeconfig={kubeconfig}", "--all-contexts", config=config
        ) as kubecap:
            with _timing(kubecap, "/healthz", _PROBE_PAUSE) as starting_probes:
                kubecap.wait_until(lambda: _is_whole(kubecap, scenario), timeout=_DEADLINE)
            start = time.perf_counter() - began
            # The first simulation would be most of the CPU of so short a phase.
            kubecap.wait_until(lambda: _is_simulated(kubecap, scenario), timeout=_DEADLINE)
            cpu = _cpu_per_minute(kubecap, scenario, intervals)
            # Probing costs kubecap CPU, so it has a phase of its own.
            with (
                _timing(kubecap, "/healthz", _PROBE_PAUSE) as probes,
                _timing(kubecap, "/metrics", _SCRAPE_PAUSE) as scrapes,
            ):
                if scenario.relist:
                    _relist(simulator, kubecap, scenario)
                time.sleep(INTERVAL + 2)  # a whole refresh
            _is_whole(kubecap, scenario)
            memory = peak_megabytes(kubecap)
            body, crowd_memory = _crowd(kubecap)
    stall = max(starting_probes + probes)
    return Totals(start, memory, cpu, _p99(scrapes), _p99(probes), stall, body, crowd_memory)


def _values(kubecap, *patterns):
    text = igzip.decompress(kubecap.get("/metrics", headers=_GZIP).body)
    return [list(map(float, re.findall(rb"\nkubecap_%b\} (\S+)" % pattern, text))) for pattern in patterns]


def _is_whole(kubecap, scenario):
    """Asserts that every cluster shows all its pods, with usage. Under churn one may be between lives."""
    pods, with_usage = _values(
        kubecap, rb'cluster_requests\{.*resource="pods".*', rb'cluster_reclaimable\{.*resource="cpu".*'
    )
    assert len(pods) == len(with_usage) == scenario.clusters, f"{len(with_usage)} clusters are whole"
    assert min(pods) >= scenario.sizes["pods"] - 1, f"a cluster shows only {min(pods)} pods"
    return True


def _is_simulated(kubecap, scenario):
    [stranded] = _values(kubecap, rb'cluster_stranded_pods\{.*loss="node",cause="room".*')
    return len(stranded) == scenario.clusters and _is_whole(kubecap, scenario)


def _cpu_per_minute(kubecap, scenario, intervals):
    time.sleep(2)  # lets the work of starting die down
    began, before = time.perf_counter(), cpu_seconds(kubecap)
    for turn in range(1, intervals + 1):
        _is_whole(kubecap, scenario)
        time.sleep(max(0, began + turn * INTERVAL - time.perf_counter()))
    return (cpu_seconds(kubecap) - before) * 60 / (time.perf_counter() - began)


def _relist(simulator, kubecap, scenario):
    """Expires every watch, and waits until each cluster has listed its pods again."""
    expired_at = time.time()
    simulator.signal(signal.SIGUSR1)

    def relisted():
        [successes] = _values(kubecap, rb'source_last_success_timestamp_seconds\{.*source="pods".*')
        return len(successes) == scenario.clusters and min(successes) > expired_at

    kubecap.wait_until(relisted, timeout=_DEADLINE)


def _connect(kubecap):
    return closing(http.client.HTTPConnection(kubecap.address, timeout=_DEADLINE))


@contextmanager
def _timing(kubecap, path, pause):
    """Asks for a path again and again on one connection, and gives the milliseconds that each took."""
    times, done = [], threading.Event()

    def ask():
        with _connect(kubecap) as connection:
            while not done.wait(pause):
                asked = time.perf_counter()
                connection.request("GET", path, headers=_GZIP)
                response = connection.getresponse()
                response.read()
                times.append((time.perf_counter() - asked) * 1000)
                assert response.status == 200, f"{path} answered {response.status}"

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            yield times
        finally:
            done.set()
        asking.result()


def _p99(times):
    return sorted(times)[math.ceil(0.99 * len(times)) - 1]


def _crowd(kubecap):
    """The size of a plain scrape, and the memory that it takes to have the most of them under way, in MB."""
    before = resident_megabytes(kubecap)
    with ExitStack() as stack:
        connections = [stack.enter_context(_connect(kubecap)) for _ in range(MOST_ANSWERS)]
        for connection in connections:
            connection.request("GET", "/metrics")
        responses = [connection.getresponse() for connection in connections]
        kubecap.get("/healthz")  # by its answer, all that can be written without a reader has been
        added = resident_megabytes(kubecap) - before
        return max(len(response.read()) for response in responses) / 1e6, max(0, added)
