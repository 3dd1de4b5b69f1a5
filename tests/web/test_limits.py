"""Slow, idle and many clients. The timers are production's, on the virtual clock."""

import asyncio
import resource
import socket
import sys
from contextlib import ExitStack, suppress

import aiohttp
import psutil
import pytest
from aiohttp import web

from exporter.demo.scale import LargeWorld, Shape
from exporter.web import connections
from exporter.web.listener import listening
from exporter.web.server import parse_address
from tests.bench.measuring import peak_megabytes
from tests.support.kubecap import COMMAND
from tests.support.waiting import eventually
from tests.web.site import TLS
from tests.web.worlds import small_world

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and the state of sockets")

LARGE = bytes(2**20)
ESTABLISHED = 1


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode()


def is_open(client):
    """Without reading from it."""
    return client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == ESTABLISHED


@pytest.fixture
def connect():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as clients:

        def connect(address, request=b""):
            client = clients.enter_context(socket.create_connection(address, timeout=60))
            client.sendall(request)
            return client

        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.fixture
def address(clock):
    """Of a server that takes 64 connections."""

    async def small(request):
        return web.Response(text=str(len(await request.read())))

    async def large(_):
        return web.Response(body=LARGE)

    app = web.Application()
    app.add_routes([web.route("*", "/small", small), web.get("/large", large)])
    with clock.entered(listening(app, "127.0.0.1", 0, None, open_files=256)) as [listener]:
        yield listener.getsockname()


async def ask(address, path, **options):
    async with aiohttp.request("GET", "http://{}:{}".format(*address) + path, **options) as response:
        return await response.read()


@pytest.mark.parametrize(
    ("sent", "seconds"),
    [
        (b"", connections.FIRST_REQUEST_SECONDS),
        (get("/small")[:-2], connections.FIRST_REQUEST_SECONDS),
        (b"POST /small HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n1", connections.ANSWER_SECONDS),
        (get("/large"), connections.ANSWER_SECONDS),
        (get("/small"), connections.KEEP_ALIVE_SECONDS),
    ],
    ids=["nothing", "half a request", "half a body", "it never reads", "idle after an answer"],
)
def test_a_client_is_dropped_when_its_time_is_up(clock, address, connect, sent, seconds):
    client = connect(address, sent)
    clock.sleep(seconds - 1)
    assert is_open(client)
    clock.sleep(3)
    assert not is_open(client)


def test_a_byte_now_and_then_buys_no_time(clock, address, connect):
    client = connect(address)
    for byte in get("/small")[: connections.FIRST_REQUEST_SECONDS]:
        client.send(bytes([byte]))
        clock.sleep(1)
    clock.sleep(2)
    assert not is_open(client)


def test_headers_are_limited_and_a_body_is_not_counted_as_headers(clock, address, connect):
    client = connect(address, get("/small")[:-2])
    with suppress(ConnectionError):
        for number in range(10):
            client.sendall(b"X-%d: %b\r\n" % (number, b"x" * 8000))
            clock.sleep(0.1)
    assert not is_open(client)
    assert clock.run(ask(address, "/small", data=bytes(200_000))) == b"200000"


def test_at_the_limit_the_longest_idle_connection_makes_room_and_no_answer_is_cut(clock, address, connect):
    reader = connect(address, get("/large"))
    clock.sleep(1)
    idle = []
    for _ in range(100):
        idle.append(connect(address))
        clock.sleep(0.01)
    assert list(map(is_open, idle)) == [False] * 37 + [True] * 63
    assert clock.run(ask(address, "/small")) == b"0"
    assert is_open(reader)


def test_a_request_does_not_wait_for_a_whole_crowd_that_never_reads(clock, address, connect):
    crowd = [connect(address, get("/large")) for _ in range(60)]
    clock.sleep(1)
    assert clock.run(ask(address, "/small")) == b"0"
    assert all(map(is_open, crowd))
    assert clock.run(ask(address, "/large")) == LARGE
    assert sum(map(is_open, crowd)) == 60 - connections.MOST_ANSWERS
    clock.sleep(20)
    assert sum(map(is_open, crowd)) <= connections.MOST_ANSWERS


def test_clients_that_do_read_are_all_answered(clock, address):
    async def together():
        return await asyncio.gather(*(ask(address, "/large") for _ in range(60)))

    assert clock.run(together()) == [LARGE] * 60


def limited(ulimit):
    return "sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh", *COMMAND


def test_clients_that_never_read_cost_little_memory(fleet, serve, connect):
    _, config = fleet(LargeWorld("large", Shape(nodes=100, pods=3000)))
    exporter = serve(config=config | {"detail": "container", "interval": "1m"}, command=limited("-Sn 1024"))
    eventually(lambda: b"\nkubecap_container_usage" in exporter.get("/metrics").body)
    before, address = peak_megabytes(exporter), parse_address(exporter.address)
    crowd = [connect(address, get(path)) for path in ("/metrics", "/metrics?cluster=large") * 250]
    assert exporter.get("/healthz").status == 200
    assert len(exporter.get("/metrics").body) > 3e6
    assert not all(map(is_open, crowd))
    assert peak_megabytes(exporter) - before < 30
    assert "level=error" not in exporter.log


@pytest.mark.parametrize(("ulimit", "tls"), [("-Sn 1024", False), ("-n 1024", False), ("-n 1024", True)])
def test_idle_clients_leave_file_descriptors_for_probes_and_clusters(
    fleet, serve, site, connect, ulimit, tls
):
    simulators, config = fleet(small_world("east"))
    exporter = serve(*[site.write(TLS)] * tls, config=config, command=limited(ulimit))
    soft, hard = psutil.Process(exporter.pid).rlimit(psutil.RLIMIT_NOFILE)
    assert soft == hard
    crowd = [connect(parse_address(exporter.address)) for _ in range(1100)]
    assert exporter.get("/healthz", tls=site.client()).status == 200
    assert sum(map(is_open, crowd)) <= min(connections.MOST_CONNECTIONS, hard // 4)

    eventually(simulators["east"].watching)
    watches = len(simulators["east"].calls("pods", "watch"))
    simulators["east"].cut("pods")
    eventually(lambda: len(simulators["east"].calls("pods", "watch")) > watches)
    assert "too many open files" not in exporter.log
    assert exporter.stop() == 0


def test_more_clusters_are_read_than_the_soft_limit_would_allow(fleet, serve):
    _, config = fleet(*(small_world(f"c{number}") for number in range(30)))
    exporter = serve(config=config | {"interval": "1s"}, command=limited("-Sn 64"))
    eventually(lambda: sum(exporter.scrape().by("kubecap_cluster_up", "cluster").values()), equals=30)
    eventually(lambda: psutil.Process(exporter.pid).num_fds() > 64)
    assert "too many open files" not in exporter.log
