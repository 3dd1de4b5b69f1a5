"""How fast placement is, beside a real kube-scheduler and as clusters grow."""

import gc
import json
import re
import tempfile
import time
from pathlib import Path

import click

from exporter.capacity.assessment import assess
from exporter.config.settings import Settings
from exporter.files.saved import read_saved
from exporter.kube.kinds.scope import Scope
from exporter.placement.cluster import Cluster
from exporter.placement.consolidation import consolidate
from exporter.placement.outage import losses
from exporter.placement.verdict import Effort
from exporter.queries.fit import Fit
from tests.bench import placement_objects
from tests.bench.measuring import cpu_seconds, report, say
from tests.placement import objects as o
from tests.placement.asking import manifest_of
from tests.placement.oracle import Oracle, scheduler_of
from tests.support.control_plane import ControlPlane

SCOPE = Scope("bench", Settings())
PODS_A_NODE = 30
LOADS = {
    "roomy": {},
    "nearly full": {"scale": 2.8},
    "each size its own": {
        "scale": 2.8,
        "sizes": lambda rng, scale: {
            "cpu": f"{int(rng.randint(50, 950) * scale)}m",
            "memory": f"{rng.randint(10**8, 4 * 10**9)}",
        },
    },
}


def assessed(objects):
    saved = read_saved(json.dumps({"kind": "List", "items": objects}).encode(), "bench")
    return assess(saved.snapshot(SCOPE.followed()), SCOPE.settings)


def timed(work, *args):
    """The result, and the seconds of CPU."""
    gc.collect()
    gc.freeze()  # or each collection would walk the benchmark's own objects
    began = time.process_time()
    return work(*args), time.process_time() - began


def simulations(node_count, load):
    nodes, pods = placement_objects.cluster(node_count, node_count * PODS_A_NODE, **LOADS[load])
    assessment = assessed(nodes + pods)
    cluster, building = timed(Cluster, assessment)
    (node, by_node), (zone, by_zone) = (timed(losses, cluster, loss, Effort()) for loss in ("node", "zone"))
    found, consolidating = timed(consolidate, cluster, {}, Effort())
    seconds = building, by_node, by_zone, consolidating
    full = assessment.totals.requests["cpu"] / assessment.totals.allocatable["cpu"]
    outcome = (
        f"{node.worst.stranded:,} and {zone.worst.stranded:,} stranded, {len(found.removable):,} removable"
    )
    return (
        f"{len(pods):,}",
        f"{load}, {full:.0%}",
        *(f"{each:.2f}" for each in (*seconds, sum(seconds))),
        outcome,
    )


def binding(nodes, pods, launch):
    """The real scheduler's seconds from its first binding to its last, and those of its own CPU."""
    new = [pod for each in launch for pod in placement_objects.pods_of(each)]
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder), usage=None) as plane:
        say("Filling the cluster")
        real, namespaces = Oracle(plane), {pod["metadata"]["namespace"] for pod in pods + new}
        real.create([o.named("v1", "Namespace", name) for name in namespaces])
        real.create(*([each] for each in (*nodes, *pods, *new)))
        say("Binding")
        with scheduler_of(plane) as scheduler:

            def bound():
                found = re.search(
                    r'attempts_total\{[^}]*result="scheduled"\} (\d+)', scheduler.get("/metrics").text
                )
                return int(found[1]) if found else 0

            first = scheduler.wait_until(bound, timeout=600)
            began, cpu = time.monotonic(), cpu_seconds(scheduler)
            while bound() < len(new):
                time.sleep(1)
            whole = len(new) / (len(new) - first)
            return (time.monotonic() - began) * whole, (cpu_seconds(scheduler) - cpu) * whole


def placing(node_count, *, with_scheduler):
    nodes, pods = placement_objects.cluster(node_count, node_count * PODS_A_NODE)
    launch = placement_objects.launch(node_count * 10)
    result, ours = timed(Fit(manifest=manifest_of(launch)).answer, [(SCOPE, assessed(nodes + pods))])
    rows = [
        (f"kubecap's CPU ({result.verdict}, {result.clusters['bench'].trials} trials)", f"{ours:.2f}", "1")
    ]
    if with_scheduler:
        for name, seconds in zip(
            ("kube-scheduler", "its CPU alone"), binding(nodes, pods, launch), strict=True
        ):
            rows.append((name, f"{seconds:.1f}", f"{seconds / ours:.0f}"))
    report((f"Placing {node_count * 10:,} pods", "seconds", "times kubecap's"), rows)


@click.command()
@click.option(
    "--nodes",
    type=click.IntRange(min=100),  # or the scheduler would never bind 100 replicas that keep apart
    default=1000,
    show_default=True,
    help="The smaller cluster. The larger has five times as many.",
)
@click.option(
    "--scheduler/--no-scheduler", default=True, help="Compare with a real one, which takes minutes."
)
def main(nodes, scheduler):
    placing(nodes, with_scheduler=scheduler)
    headings = (
        "Pods",
        "Requests",
        "Setting up",
        "Worst node",
        "Worst zone",
        "Removable",
        "CPU seconds",
        "Found",
    )
    report(headings, [simulations(count, load) for load in LOADS for count in (nodes, 5 * nodes)])


if __name__ == "__main__":
    main()
