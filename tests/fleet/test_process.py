"""What only a process of its own can show: signals, memory and sockets."""

import os
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from exporter.demo.scale import LargeWorld, Shape
from exporter.kube import limits
from tests.bench.measuring import peak_megabytes, resident_megabytes
from tests.faults.follower import FollowerProcess, small_world
from tests.faults.test_reload import reconfigure, write_kubeconfig
from tests.support.kubecap import COMMAND
from tests.support.process import Process
from tests.support.simulator import Simulator, hang, refuse
from tests.support.waiting import eventually


@pytest.fixture
def east():
    with Simulator(small_world("east")) as simulator:
        yield simulator


@pytest.fixture
def follow(start):
    return lambda *clusters, **options: start(FollowerProcess, *clusters, **options)


def test_sighup_reloads_without_waiting_for_the_poll(follow, east):
    exporter = follow(east, timing={"file_poll": 3600})
    reconfigure(exporter, detail="pod")
    write_kubeconfig(exporter, east, user={"token": "new"})
    exporter.signal(signal.SIGHUP)
    exporter.shows_cpu("pod_requests", 1)
    eventually(lambda: "Bearer new" in {call.headers.get("Authorization") for call in east.calls()})


def test_sigterm_exits_0_while_a_cluster_hangs(east, follow):
    exporter = follow(east)
    rule = east.break_(hang)
    eventually(lambda: rule.hits)
    assert exporter.stop() == 0
    assert not exporter.lines("level=error")


@pytest.mark.slow
def test_sighup_during_the_start_does_no_harm(tmp_path):
    config = tmp_path / "config"
    os.mkfifo(config)
    serve = [*COMMAND, "serve", "--demo", f"--config.file={config}", "--web.listen-address=127.0.0.1:0"]
    with Process(serve, tmp_path / "log") as exporter:
        with config.open("w") as pipe:  # which returns once kubecap is reading it
            exporter.signal(signal.SIGHUP)
            pipe.write("detail: pod")
        exporter.wait_until(lambda: "listening" in exporter.log)


@pytest.mark.skipif(sys.platform != "linux", reason="socket timers are read from /proc")
def test_quiet_connections_have_tcp_keepalive(east, follow):
    follow(east, interval="5m")
    eventually(lambda: east.watching("pods") and east.watching("nodes"))
    server, established, keepalive = f"0100007F:{urlsplit(east.url).port:04X}", "01", "02"

    def timers():
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        return {row[5][:2] for row in rows if row[2:4] == [server, established]}

    eventually(timers, equals={keepalive}, timeout=30)


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_listing_50000_pods_takes_less_than_a_page_more_memory_than_keeping_them(start, follow):
    large = start(lambda _, world: Simulator(world), LargeWorld("east", Shape(nodes=1000, pods=50_000)))
    large.inject(refuse(404), "pod_usage")  # usage comes in one body, and is not what is measured
    exporter = follow(large, interval="1s", detail="namespace")
    exporter.shows("kubecap_cluster_requests", 50_000, resource="pods")
    steady, peak = resident_megabytes(exporter), peak_megabytes(exporter)
    assert peak - steady < limits.PAGE_WANTED / 1e6
    # Memory that is freed but not handed back would hide a peak. The list itself is over 300 MB.
    assert peak < 180
