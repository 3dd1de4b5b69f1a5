"""kubecap beside the Go tools on one real cluster, as ratios from one run. Needs Linux and `make tools`."""

import argparse
import os
import platform
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import pytest

from tests.bench import peer_commands, peer_daemons, peer_load, peer_objects
from tests.bench.measuring import report
from tests.bench.peer_cluster import filled_cluster, pod_sizes
from tests.bench.peer_daemons import CHANGES_PER_SECOND, SCRAPE_INTERVAL
from tests.support.kubecap import COMMAND
from tests.support.tools import tool

NODES, PODS = 1000, 30_000
DEFAULT_DETAIL, POD_DETAIL = "kubecap", "kubecap --detail pod"
HEADINGS = ("Figure", "Of", "", "Beside", "", "Ratio", "Target")

# The title of each figure, and the greatest allowed ratio to kube-scheduler at default and at pod detail.
DAEMON_TARGETS = {
    "memory": ("Peak memory, MB", "1/8", "1/7"),
    "quiet_cpu": ("CPU s/min, quiet", "1/5", "1/3"),
    "churn_cpu": (f"CPU s/min, {CHANGES_PER_SECOND} changes/s", "1/5", "1/3"),
    "slow_usage_cpu": ("CPU s/min, usage every 60 s", None, None),
    "scrape": ("Median scrape, ms", "1/200", "1/100"),
    "start": ("Start to whole scrape, s", "1/2", "1/2"),
}
COMMAND_TARGETS = [
    ("seconds", "Time, s", "kubecap allocations", "kubectl get pods -A", "1/3"),
    ("memory", "Peak memory, MB", "kubecap allocations", "kubectl get pods -A", "1/10"),
    ("seconds", "Time, s", "kubecap top pod -A", "kubectl top pod -A", "1.5"),
    ("seconds", "Time, s", "kubecap top node", "kubectl top node", None),
]
QUESTIONS = (
    "top node",
    "top pod -A",
    "allocations",
    "allocations -g pool -u",
    "fit --cpu 2 --memory 4Gi --replicas 1000",
    "pending",
    "simulate outage --worst node",
    "simulate outage --worst zone",
    "simulate consolidation",
    "cost",
)
SAVED_KINDS = (
    "nodes,pods,nodes.metrics.k8s.io,pods.metrics.k8s.io,namespaces,resourcequotas,limitranges,hpa,pdb,pvc,pv,"
    "resourceslices,resourceclaims,deviceclasses,nodepools"
)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.peer", description=__doc__)
    add = parser.add_argument
    add("--only", choices=list(PARTS), help="run one part")
    add("--hold", action="store_true", help="measure nothing: print the kubeconfig and wait for Ctrl-C")
    add("--nodes", type=int, default=NODES, help="default: %(default)s")
    add("--pods", type=int, default=PODS, help="default: %(default)s")
    add(
        "--seconds",
        type=int,
        default=600,
        help="of the quiet and the busy phase, as simulations come that far apart (default: 600)",
    )
    add("--rounds", type=int, default=3, help="starts and commands to take a median of (default: 3)")
    add("--kube-state-metrics", type=Path, metavar="PATH", help="a binary to run as a second peer")
    options = parser.parse_args()
    if min(options.nodes, options.pods, options.rounds) < 1 or options.seconds < SCRAPE_INTERVAL:
        parser.error(f"sizes and rounds start at 1, and --seconds at {SCRAPE_INTERVAL}")
    if options.kube_state_metrics and not options.kube_state_metrics.is_file():
        parser.error(f"there is no file {options.kube_state_metrics}")
    return options


def compare_daemons(plane, replicas, options):
    ours = [peer_daemons.kubecap(DEFAULT_DETAIL), peer_daemons.kubecap(POD_DETAIL, "--detail=pod")]
    peers = [peer_daemons.scheduler()]
    if options.kube_state_metrics:
        peers.append(peer_daemons.kube_state_metrics(options.kube_state_metrics.resolve()))
    figures = peer_daemons.measure(
        peers + ours, plane, replicas, rounds=options.rounds, seconds=options.seconds
    )
    rows = (
        comparison(figures, field, title, daemon.name, peer.name, target if peer is peers[0] else None)
        for peer in peers
        for field, (title, *targets) in DAEMON_TARGETS.items()
        for daemon, target in zip(ours, targets, strict=True)
    )
    report(HEADINGS, rows)


def compare_commands(plane, replicas, options):
    programs = {"kubecap": COMMAND, "kubectl": [tool("kubectl")]}
    names = [name for _, _, *pair, _ in COMMAND_TARGETS for name in pair]
    commands = {name: [*programs[name.split()[0]], *name.split()[1:]] for name in names}
    costs = peer_commands.measure(commands, plane, options.nodes, rounds=options.rounds)
    report(HEADINGS, (comparison(costs, *row) for row in COMMAND_TARGETS))


def compare_ways(plane, replicas, options):
    """Each question asked of the cluster, of a saved file and of a running kubecap."""
    saved = plane.folder / "saved.json"
    with saved.open("w") as file, ExitStack() as running:
        get = [tool("kubectl"), f"--kubeconfig={plane.kubeconfig}", "get", "-A", "-ojson", SAVED_KINDS]
        subprocess.run(get, stdout=file, check=True)
        server, _ = peer_daemons.started(peer_daemons.kubecap(DEFAULT_DETAIL), plane, len(replicas), running)
        config = f"--config.file={server.config_path}"
        ways = {
            "Direct": [config],
            "--file": [config, f"--file={saved}"],
            "--server": [f"--server={server.url}"],
        }
        commands = {(q, way): [*COMMAND, *q.split(), *ways[way]] for q in QUESTIONS for way in ways}
        costs = peer_commands.measure(commands, plane, 0, rounds=options.rounds)
    saved.unlink()
    rows = (
        (q, *(f"{costs[q, way].seconds:.2f} s, {costs[q, way].memory:.0f} MB" for way in ways))
        for q in QUESTIONS
    )
    report(("Command", *ways), rows)


def compare_load(plane, replicas, options):
    daemons = [peer_daemons.scheduler(), peer_daemons.kubecap(DEFAULT_DETAIL)]
    loads = peer_load.measure(daemons, plane, len(replicas), min(options.seconds, 120))
    headings = ("Requests/min", "Open connections", "MB/min", "API server CPU s/min", "MB to start")
    report(("", *headings), ((name, *(f"{each:.1f}" for each in load)) for name, load in loads.items()))


PARTS = {"serve": compare_daemons, "load": compare_load, "commands": compare_commands, "ways": compare_ways}


def comparison(figures, field, title, name, peer, target):
    ours, theirs = getattr(figures[name], field), getattr(figures[peer], field)
    if not (ours and theirs):
        ratio = "too small to tell"
    else:
        ratio = f"1/{theirs / ours:.1f}" if ours < theirs else f"{ours / theirs:.2f}"
    verdict = "" if not target else f"≤ {target}: {'met' if ours <= theirs * Fraction(target) else 'MISSED'}"
    return title, name, f"{ours:,.2f}", peer, f"{theirs:,.2f}", ratio, verdict


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are ended too
    replicas = peer_objects.replicas(options.nodes, options.pods)
    with suppress(KeyboardInterrupt), filled_cluster(options.nodes, replicas) as plane:
        if options.hold:
            print(f"export KUBECONFIG={plane.kubeconfig}", flush=True)
            signal.pause()
        least, median, most = (size / 1000 for size in pod_sizes(plane, replicas))
        print(
            f"{options.nodes:,} nodes and {options.pods:,} pods of {least:.1f} to {most:.1f} KB (median"
            f" {median:.1f}); Kubernetes {plane.get('/version')['gitVersion']}; Python"
            f" {platform.python_version()}; {os.cpu_count()} {platform.machine()} cores."
        )
        if (options.nodes, options.pods) != (NODES, PODS):
            print(f"The targets are meant for {NODES:,} nodes and {PODS:,} pods.")
        for name in [options.only] if options.only else PARTS:
            PARTS[name](plane, replicas, options)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing_tool:
        sys.exit(str(missing_tool))
