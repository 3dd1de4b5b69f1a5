"""A real Prometheus and a real VictoriaMetrics on loopback, with a past that tests write."""

import json
import subprocess

from tests.support.process import Process, flags, free_port
from tests.support.tools import tool
from tests.support.web import fetch

HOUR, DAY = 3600, 86400


def name_of(metric, labels):
    pairs = ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items() if value is not None)
    return f"{metric}{{{pairs}}}"


def gauge(metric, labels, times, value):
    """A series is its name and its points. `value` is a number, or a function of the time."""
    return name_of(metric, labels), [(t, value(t) if callable(value) else value) for t in times]


def counter(metric, labels, times, rate):
    name, rates = gauge(metric, labels, times, rate)
    total, points = 0, []
    for t, per_second in rates:
        total += per_second * times.step
        points.append((t, total))
    return name, points


def backfill(folder, pieces):
    """Adds a block to the data of the Prometheus in this folder. `pieces` are lines of OpenMetrics."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "past.txt"
    with path.open("w") as file:
        file.writelines(pieces)
        file.write("# EOF\n")
    command = [
        "tsdb",
        "create-blocks-from",
        "openmetrics",
        "--max-block-duration=1500h",
        path,
        folder / "data",
    ]
    subprocess.run([tool("promtool"), *command], check=True, capture_output=True)
    path.unlink()


class BackfilledPrometheus(Process):
    def __init__(self, folder, series=(), options=None):
        if series:
            backfill(folder, (f"{name} {value} {t}\n" for name, points in series for t, value in points))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "prometheus.yml").write_text("{}")
        options = {
            "config.file": "prometheus.yml",
            "storage.tsdb.path": "data",
            "web.listen-address": address,
            "storage.tsdb.retention.time": "1y",
            **(options or {}),
        }
        super().__init__([tool("prometheus"), *flags(options)], folder / "prometheus.log")
        self.wait_until(lambda: fetch(f"{self.url}/-/ready").status == 200)

    def queries(self):
        lines = fetch(f"{self.url}/metrics").text.splitlines()
        counts = [x for x in lines if x.startswith("prometheus_http_requests_total") and '/v1/query"' in x]
        return sum(int(line.split()[-1]) for line in counts)


class VictoriaMetrics(Process):
    def __init__(self, folder, series=(), options=None):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        options = {
            "httpListenAddr": address,
            "storageDataPath": "data",
            "retentionPeriod": 12,
            **(options or {}),
        }
        super().__init__([tool("victoria-metrics"), *flags(options)], folder / "victoria-metrics.log")
        self.wait_until(lambda: fetch(f"{self.url}/health").status == 200)
        body = "".join(f"{name} {value} {t * 1000}\n" for name, points in series for t, value in points)
        assert fetch(f"{self.url}/api/v1/import/prometheus", method="POST", body=body).status == 204
        added = f"vm_rows_added_to_storage_total {sum(len(points) for _, points in series)}\n"
        self.wait_until(lambda: added in fetch(f"{self.url}/metrics").text)
        fetch(f"{self.url}/internal/force_flush")
