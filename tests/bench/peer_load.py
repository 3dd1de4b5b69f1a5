"""What a daemon costs the cluster: requests, connections, bytes and the API server's CPU."""

import contextlib
import re
import socket
import socketserver
import threading
import time
from contextlib import ExitStack
from copy import copy
from typing import NamedTuple

from tests.bench.measuring import cpu_seconds, say
from tests.bench.peer_daemons import SCRAPE_INTERVAL, started
from tests.support.control_plane import write_kubeconfig


class Load(NamedTuple):
    requests: float
    connections: int
    megabytes: float
    server_cpu: float
    first_megabytes: float


class _Meter(socketserver.ThreadingTCPServer):
    """Passes TLS through to the API server, and counts."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.open, self.sizes = port, set(), []
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.open.add(self)
        with socket.create_connection(("127.0.0.1", self.server.port)) as server:
            threading.Thread(target=self._pass, args=[server, self.request], daemon=True).start()
            self._pass(self.request, server)
        self.server.open.remove(self)

    def _pass(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(2**18):
                self.server.sizes.append(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


def measure(daemons, plane, pods, seconds):
    """For a minute of each daemon alone on a quiet cluster, over what the API server does by itself."""
    say("Measuring the API server by itself")
    idle_requests, idle_cpu = _work_a_minute(plane, seconds)
    loads = {}
    for daemon in daemons:
        say(f"Measuring what {daemon.name} costs the cluster")
        with _Meter(plane.port) as meter, ExitStack() as alone:
            metered, server = copy(plane), {"server": f"https://127.0.0.1:{meter.server_address[1]}"}
            context = (plane.cluster | server, {"token": plane.admin_token})
            metered.kubeconfig = write_kubeconfig(plane.folder / "metered.kubeconfig", admin=context)
            started(daemon, metered, pods, alone)
            first = sum(meter.sizes)
            time.sleep(SCRAPE_INTERVAL)
            before = sum(meter.sizes)
            requests, cpu = _work_a_minute(plane, seconds)
            megabytes = (sum(meter.sizes) - before) / 1e6 * 60 / seconds
            loads[daemon.name] = Load(
                requests - idle_requests, len(meter.open), megabytes, cpu - idle_cpu, first / 1e6
            )
    return loads


def _work_a_minute(plane, seconds):
    def requests():
        counters = re.findall(r"\napiserver_request_total\{.*\} (\S+)", plane.request("GET", "/metrics").text)
        return sum(map(float, counters))

    requests_before, cpu_before = requests(), cpu_seconds(plane.api_server)
    time.sleep(seconds)
    cpu = cpu_seconds(plane.api_server) - cpu_before
    return (requests() - requests_before) * 60 / seconds, cpu * 60 / seconds
