"""Fixtures that start real components, and the rule that CI skips nothing."""

import itertools
import os
import time
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support import waiting
from tests.support.control_plane import ControlPlane
from tests.support.kubecap import Kubecap, run_kubecap
from tests.support.prometheus import Prometheus
from tests.support.virtual_clock import VirtualClock


def _fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


_STARTS_PROCESSES = {"session_plane", "start", "kubecap"}
_SLOW_FOLDERS = {"deploy", "e2e", "web"}
_LONGEST_FILES = {
    "test_drains",
    "test_launches",
    "test_stale_cache",
    "test_replicas",
    "test_packaging",
    "test_image",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in _SLOW_FOLDERS or _STARTS_PROCESSES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # Or the workers would end by waiting for one of these.
    items.sort(key=lambda item: item.path.stem not in _LONGEST_FILES)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only while the test waits, and then as fast as the work allows."""
    with VirtualClock() as clock:
        monkeypatch.setattr(time, "time", clock.time)
        monkeypatch.setattr(waiting, "virtual_clock", clock)
        yield clock


@pytest.fixture(scope="session")
def session_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


@pytest.fixture
def plane(session_plane):
    """The control plane that tests share, with no pods, nodes or usage. To break one, use `start_plane`."""
    session_plane.reset()
    return session_plane


@pytest.fixture
def start(tmp_path):
    """Starts a server in a folder of its own, and ends it with the test."""
    numbers = itertools.count()
    with ExitStack() as running:

        def start(server, *args, **options):
            folder = tmp_path / f"{server.__name__.lower()}-{next(numbers)}"
            return running.enter_context(server(folder, *args, **options))

        yield start


@pytest.fixture
def start_plane(start):
    return partial(start, ControlPlane)


@pytest.fixture
def start_prometheus(start):
    return partial(start, Prometheus)


@pytest.fixture
def serve(start):
    """Starts `kubecap serve`. A test that fails shows its log."""
    started = []

    def serve(*args, **options):
        started.append(start(Kubecap, *args, **options))
        return started[-1]

    yield serve
    for exporter in started:
        print(exporter.log)


@pytest.fixture
def kubecap(tmp_path):
    """Runs a one-shot command, and returns the finished process."""
    return partial(run_kubecap, tmp_path)
