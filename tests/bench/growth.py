"""How kubecap's cost grows with large and odd fleets, on the simulator in its own process. Needs Linux."""

import argparse
import os
import platform
import signal
import tempfile
from pathlib import Path

from tests.bench.growth_run import INTERVAL, Scenario, measure
from tests.bench.measuring import report, say

BALANCE = {"balance": {"max_evictions": {"node": 2, "namespace": 10, "total": 5000}}}
LARGE = {"nodes": 5000, "pods": 150_000, "namespaces": 500}
FLEET = {"clusters": 100, "nodes": 50, "pods": 1500, "namespaces": 20}
SCENARIOS = {
    "base": Scenario({"nodes": 1000, "pods": 30_000, "namespaces": 100}),
    "large": Scenario(LARGE),
    "fleet": Scenario(FLEET),
    "double": Scenario({"nodes": 10_000, "pods": 300_000, "namespaces": 1000}),
    "namespaces": Scenario(LARGE | {"namespaces": 10_000}),
    "unique": Scenario(LARGE, switches=("--unique",)),
    "huge-pods": Scenario({"nodes": 50, "pods": 1000, "namespaces": 20, "padding": 2**20, "changes": 10}),
    "churn": Scenario(LARGE | {"changes": 1000}),
    "relist": Scenario(FLEET, relist=True),
    "balance": Scenario(LARGE, switches=("--lopsided",), config=BALANCE),
}
COLUMNS = {
    "start": ("Start, s", ".1f"),
    "memory": ("Peak MB", ".0f"),
    "cpu": ("CPU s/min", ".2f"),
    "scrape_p99": ("Scrape p99, ms", ".0f"),
    "probe_p99": ("Probe p99, ms", ".0f"),
    "stall": ("Longest stall, ms", ".0f"),
    "body": ("Plain body, MB", ".1f"),
    "crowd_memory": ("8 scrapers add, MB", ".0f"),
}
MEMORY_TARGETS = {"large": 500, "fleet": 500, "unique": 500}
CPU_TARGETS = {"large": 6, "fleet": 6, "double": 12}
STALL_TARGET = 250


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.growth", description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", help=f"default: all of {', '.join(SCENARIOS)}. CPU is judged against base")
    add("--intervals", type=int, default=2, help=f"of {INTERVAL} s, to measure CPU over (default: 2)")
    add("--scale", type=float, default=1, help="multiplies nodes and pods, for a quick look")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario {', '.join(sorted(unknown))}: choose from {', '.join(SCENARIOS)}")
    if options.intervals < 1 or options.scale <= 0:
        parser.error("--intervals and --scale must be above 0")
    return options


def targets(results):
    """The scenario, what is judged, its value, and the most that it may be."""
    for name, figures in results.items():
        if name in MEMORY_TARGETS:
            yield name, "Peak memory, MB", figures.memory, MEMORY_TARGETS[name]
        if name in CPU_TARGETS and "base" in results:
            yield name, "CPU, times that of base", figures.cpu / results["base"].cpu, CPU_TARGETS[name]
        if name != "double":
            yield name, "Longest stall, ms", figures.stall, STALL_TARGET
        if name in MEMORY_TARGETS:
            yield name, "Bodies held for 8 scrapers", figures.crowd_memory / figures.body, 2


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are ended too
    results = {}
    for name in options.scenarios or SCENARIOS:
        say(f"Running {name}")
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(SCENARIOS[name].scaled(options.scale), Path(folder), options.intervals)
    print(f"Python {platform.python_version()}; {os.cpu_count()} {platform.machine()} cores.")
    if options.scale != 1:
        print("The targets are meant for --scale 1.")
    report(
        ("Scenario", *(title for title, _ in COLUMNS.values())),
        [
            (name, *(format(getattr(figures, field), style) for field, (_, style) in COLUMNS.items()))
            for name, figures in results.items()
        ],
    )
    report(
        ("Scenario", "Figure", "", "Target"),
        [
            (name, title, f"{value:,.1f}", f"≤ {most}: {'met' if value <= most else 'MISSED'}")
            for name, title, value, most in targets(results)
        ],
    )


if __name__ == "__main__":
    main()
