"""What `kubecap recommend` costs a real Prometheus, beside two plain bulk queries.

python -m tests.bench.recommend [--containers 2000] [--days 14] [--folder KEEP_THE_DATA_HERE]
"""

import contextlib
import json
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import click
import psutil

from tests.bench.measuring import cpu_seconds, peak_megabytes, report, say
from tests.history.objects import ASKS, HASH, pod_name, replica, save
from tests.history.servers import DAY, BackfilledPrometheus, backfill, name_of
from tests.support.kubecap import COMMAND
from tests.support.manifests import container, node
from tests.support.web import fetch

NAMESPACES, REPLICAS, PATTERNS = 40, 2, 16
CONTAINERS = ("app", "proxy")
REVISIONS = ("5c4b79d8f", "6b8d7c9f45", HASH)
PLAIN = (
    'quantile_over_time(0.95, rate(container_cpu_usage_seconds_total{container!=""}[5m])[DAYS:5m])',
    'max_over_time(container_memory_working_set_bytes{container!=""}[DAYS])',
)


def replicas(containers):
    """Namespace, Deployment and suffix of each pod."""
    for index in range(containers // len(CONTAINERS)):
        number, which = divmod(index, REPLICAS)
        yield f"team-{number % NAMESPACES}", f"service-{number}", "bcdf"[which] * 5


def one_day(containers, start, interval, revision):
    """OpenMetrics. Series share a few patterns of values, which makes them quick to write."""
    rng, times = random.Random(start), range(start, start + DAY, interval)

    def endings(value):
        return [["", *(f" {value(t)} {t}\n" for t in times)] for _ in range(PATTERNS)]

    def counting(rate):
        return endings(lambda t: round((t % 10**8 + rng.random() * interval / 2) * rate, 3))

    families = {
        "container_cpu_usage_seconds_total": counting(0.2),
        "container_memory_working_set_bytes": endings(lambda _: rng.randrange(50_000, 60_000) * 4096),
        "container_cpu_cfs_periods_total": counting(10),
        "container_cpu_cfs_throttled_periods_total": counting(0.1),
    }
    for metric, patterns in families.items():
        for namespace, deployment, suffix in replicas(containers):
            for name in CONTAINERS:
                labels = {
                    "namespace": namespace,
                    "pod": pod_name(deployment, suffix, revision),
                    "container": name,
                }
                yield name_of(metric, labels).join(rng.choice(patterns))


def ask_plainly(server, days):
    for query in PLAIN:
        form = urlencode(
            {"query": f"max by (namespace, pod, container) ({query.replace('DAYS', f'{days}d')})"}
        )
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        reply = fetch(f"{server.url}/api/v1/query", method="POST", headers=headers, body=form, timeout=600)
        assert reply.json()["data"]["result"]


def recommend(server, folder, flags):
    """Gives its peak memory and its CPU time."""
    output, peak, cpu = folder / "answer.json", 0, 0
    command = [*COMMAND, "recommend", *flags, f"--prometheus.url={server.url}", "-o", "json"]
    with output.open("w") as file, subprocess.Popen(command, stdout=file) as process:
        while process.poll() is None:
            with contextlib.suppress(TypeError, OSError, psutil.Error):  # it has just ended
                peak, cpu = peak_megabytes(process), cpu_seconds(process)
            time.sleep(0.01)
    assert process.returncode == 0
    assert all(row["recommended"] for row in json.loads(output.read_text())["rows"])
    return peak, cpu


def measure(folder, containers, days, interval, rounds):
    if not (folder / "data").exists():
        start = int(time.time()) - days * DAY
        for day in range(days):
            say(f"writing day {day + 1} of {days}")
            backfill(
                folder,
                one_day(containers, start + day * DAY, interval, REVISIONS[day * len(REVISIONS) // days]),
            )
    spec = {"containers": [container(name, requests=ASKS, limits=ASKS) for name in CONTAINERS]}
    pods = [
        replica(name, suffix, namespace=namespace, **spec) for namespace, name, suffix in replicas(containers)
    ]
    flags = [save(folder, node("a"), *pods), f"--history={days}d"]
    plain, ours = [], []
    for _ in range(rounds):
        for results, work in (
            (plain, lambda s: ask_plainly(s, days)),
            (ours, lambda s: recommend(s, folder, flags)),
        ):
            # A new server each time, for its peak memory. It must not compact while it is measured.
            with BackfilledPrometheus(folder, options={"storage.tsdb.max-block-duration": "2h"}) as server:
                cpu, began = cpu_seconds(server), time.monotonic()
                own = work(server) or (0, 0)
                spent = (cpu_seconds(server) - cpu, time.monotonic() - began)
                results.append((server.queries(), *spent, peak_megabytes(server), *own))
    plain, ours = (
        [statistics.median(column) for column in zip(*each, strict=True)] for each in (plain, ours)
    )
    headings = ("", "Queries", "Server CPU, s", "Wall, s", "Server peak, MB", "Our peak, MB", "Our CPU, s")
    report(
        headings, [(name, *(f"{x:.1f}" for x in row)) for name, row in (("plain", plain), ("kubecap", ours))]
    )
    print(f"kubecap takes {ours[1] / plain[1]:.2f} times the server CPU of the plain queries")


@click.command(context_settings={"show_default": True})
@click.option("--containers", default=2000)
@click.option("--days", default=14)
@click.option("--interval", default=60, help="Seconds between samples.")
@click.option("--rounds", default=3)
@click.option("--folder", type=click.Path(path_type=Path), help="Keep the data here, for another run today.")
def main(folder, **options):
    with tempfile.TemporaryDirectory() as scratch:
        measure((folder or Path(scratch)).absolute(), **options)


if __name__ == "__main__":
    main()
