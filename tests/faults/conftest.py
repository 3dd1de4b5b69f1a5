"""These tests run production's timers, on a virtual clock."""

import itertools
from contextlib import ExitStack

import pytest

from tests.faults.follower import Follower, small_world
from tests.support.simulator import Simulator


@pytest.fixture
def running(clock):
    with ExitStack() as running:
        yield running


@pytest.fixture
def simulate(clock, running):
    return lambda world, **options: running.enter_context(Simulator(world, clock=clock, **options))


@pytest.fixture
def east(simulate):
    return simulate(small_world("east"))


@pytest.fixture
def west(simulate):
    return simulate(small_world("west"))


@pytest.fixture
def follow(clock, running, tmp_path):
    """Starts a Follower. Nothing in it may crash unless it is `meant_to_crash`."""
    started, numbers = [], itertools.count()

    def follow(*clusters, meant_to_crash=False, **options):
        follower = running.enter_context(Follower(tmp_path / str(next(numbers)), clock, *clusters, **options))
        started.extend([] if meant_to_crash else [follower])
        return follower

    yield follow
    for exporter in started:
        assert "crashed" not in exporter.log
