"""Times the status page and the metrics API on large simulated fleets: `python -m tests.web.measure`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.kubecap import Kubecap
from tests.support.process import Process, flags

API = "/apis/metrics.k8s.io/v1beta1"
FLEETS = (
    {"clusters": 100, "nodes": 50, "pods": 1500},
    {"clusters": 1, "nodes": 5000, "pods": 150_000},
)
ROUNDS = 7


def timed(exporter, path):
    began = time.perf_counter()
    response = exporter.get(path)
    assert response.status == 200, response.text
    return (time.perf_counter() - began) * 1000, len(response.body)


def measure(exporter, path):
    """A probe is asked all the while, to show how long others are kept waiting."""
    probes = []
    with ThreadPoolExecutor(1) as asker:
        asking = asker.submit(lambda: [timed(exporter, path) for _ in range(ROUNDS)])
        while not asking.done():
            probes.append(timed(exporter, "/healthz")[0])
            time.sleep(0.01)
    took, size = map(median, zip(*asking.result(), strict=True))
    print(f"{path:80} {took:6.0f} ms {size / 1000:8.0f} kB   slowest probe {max(probes, default=0):4.0f} ms")


def main(folder, shape):
    print(shape)
    kubeconfig = folder / "kubeconfig"
    simulate = [sys.executable, "-m", "exporter.demo", *flags({"kubeconfig": kubeconfig, **shape})]
    config = {"interval": "5m", "reclaim": {"warm_up": "0s"}}
    with Process(simulate, folder / "simulator.log") as simulator:
        simulator.wait_until(lambda: "serving" in simulator.log, timeout=300)
        options = (f"--kubeconfig={kubeconfig}", "--all-contexts", "--web.enable-metrics-api")
        with Kubecap(folder, *options, config=config) as exporter:
            exporter.wait_until(lambda: exporter.get("/readyz").status == 200, timeout=600)
            exporter.wait_until(lambda: "Warning" not in exporter.get(f"{API}/pods").headers, timeout=600)
            cluster = exporter.get("/targets").json()[0]["labels"]["cluster"]
            for path in (
                "/",
                f"/?cluster={cluster}",
                f"{API}/namespaces/team-1/pods?labelSelector=app%3Dnone",
                f"{API}/nodes",
                f"{API}/pods",
            ):
                measure(exporter, path)


if __name__ == "__main__":
    for shape in FLEETS:
        with TemporaryDirectory() as folder:
            main(Path(folder), shape)
