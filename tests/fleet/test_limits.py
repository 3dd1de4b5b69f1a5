"""What a server sends past a limit is refused well within the chart's memory limit, and costs no other."""

import gzip
import itertools
import json
import sys

import pytest
import yaml
from aiohttp import web

from exporter.kube.sync import memory
from exporter.model.quantity import parse_amounts
from tests.bench.measuring import peak_megabytes
from tests.faults import follower
from tests.faults.follower import FollowerProcess, small_world
from tests.support.kubecap import command_with
from tests.support.manifests import pod
from tests.support.simulator import Simulator, answer
from tests.support.tools import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")

_CHART_LIMITS = yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text())["resources"]["limits"]
CHART_MEGABYTES = parse_amounts(_CHART_LIMITS)["memory"] / 1e6
POD = b'{"metadata":{"name":"p%d","namespace":"a"},"spec":{"containers":[{"name":"c"}]}}'


def bomb(start, repeated):
    """600 MiB once decompressed."""
    body = gzip.compress(start) + gzip.compress(repeated * (2**22 // len(repeated))) * 150
    return answer(200, body, "application/json", **{"Content-Encoding": "gzip"})


def endless(pods_a_page):
    numbers = itertools.count()

    async def fault(request, handler):
        metadata = json.dumps({"resourceVersion": "1", "continue": str(next(numbers))}).encode()
        items = b",".join(POD % next(numbers) for _ in range(pods_a_page))
        return web.Response(body=b'{"metadata":%b,"items":[%b]}' % (metadata, items))

    return fault


FAULTS = {
    "spaces": ("list", lambda: bomb(b'{"items":[', b" ")),
    "tiny items": ("list", lambda: bomb(b'{"items":[', b"0,")),
    "nameless items": ("list", lambda: bomb(b'{"items":[', b'{"metadata":{}},')),
    "one pod": (
        "list",
        lambda: bomb(b'{"items":[{"metadata":{"name":"p"},"spec":{"containers":[', b'{"name":""},'),
    ),
    "a version probe": ("probe", lambda: bomb(b'{"items":[', b"0,")),
    "an event": ("watch", lambda: bomb(b'{"type":"ADDED","object":"', b"x")),
    "empty pages without end": (("list", "continue"), lambda: endless(0)),
    "full pages without end": (("list", "continue"), lambda: endless(5000)),
}


@pytest.mark.parametrize(("verbs", "make_fault"), FAULTS.values(), ids=FAULTS)
def test_an_answer_past_a_limit_is_refused(start, verbs, make_fault):
    with Simulator(small_world("east")) as east, Simulator(small_world("west")) as west:
        fault = make_fault()
        for verb in [verbs] if isinstance(verbs, str) else verbs:
            east.inject(fault, "pods", verb)
        exporter = start(FollowerProcess, east, west, interval="1s")
        exporter.down("too_large")
        exporter.requests(1, "west")
        print(peak_megabytes(exporter))
        assert peak_megabytes(exporter) < CHART_MEGABYTES * 0.3


def heavy_pods(*, watched):
    """Without end. Each keeps a megabyte of labels, which no limit on one object or on a count stops."""

    async def fault(request, handler):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"" if watched else b'{"metadata":{"resourceVersion":"1"},"items":[')
        for number in itertools.count():
            made = pod(f"p{number}", labels={"a": str(number) + "x" * 2**20})
            text = json.dumps({"type": "ADDED", "object": made}) + "\n" if watched else json.dumps(made) + ","
            await response.write(text.encode())

    return fault


@pytest.mark.parametrize("verb", ["list", "watch"])
def test_what_would_use_up_the_memory_limit_is_refused(start, monkeypatch, verb):
    limit = 256
    program = f"from exporter.kube.sync import memory; memory.memory_limits = lambda: (0, {limit} << 20); "
    *python, rest = command_with()
    monkeypatch.setattr(follower, "command_with", lambda: (*python, program + rest))
    with Simulator(small_world("east")) as east, Simulator(small_world("west")) as west:
        east.inject(heavy_pods(watched=verb == "watch"), "pods", verb)
        exporter = start(FollowerProcess, east, west, interval="1s")
        exporter.down("too_large")
        exporter.requests(1, "west")
        assert "higher memory limit" in exporter.log
        assert peak_megabytes(exporter) < limit


def test_the_memory_limit_is_the_containers(tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory/memory.limit_in_bytes").write_text("536870912\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.memory_limits.__wrapped__()[1] == 512 << 20
