"""A simulated fleet behind loopback API servers, for `--demo`, fault tests and large benchmarks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from exporter.demo import fleet
from exporter.demo.api import application
from exporter.demo.fleet import PLANS, TEAMS
from exporter.demo.prices import PRICES
from exporter.demo.server import serving
from exporter.demo.simulation import Simulation

__all__ = ["CONFIG", "DemoCluster", "running"]

CONFIG = {**fleet.CONFIG, "prices": PRICES}


class DemoCluster(NamedTuple):
    name: str
    url: str
    labels: Mapping[str, str]


@contextmanager
def running() -> Iterator[list[DemoCluster]]:
    """Serve the demo fleet from a thread of its own."""
    simulations = [Simulation(plan, TEAMS) for plan in PLANS]
    apps = [application(simulation.world) for simulation in simulations]
    with serving(apps, [simulation.live for simulation in simulations]) as urls:
        yield [DemoCluster(plan.name, url, plan.labels) for plan, url in zip(PLANS, urls, strict=True)]
