"""Stands in for metrics-server, which needs kubelets, behind a real API server's aggregation layer."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from isal import igzip

from exporter.demo.objects import timestamp

GROUP, VERSION = "metrics.k8s.io", "v1beta1"
_ROOT = f"/apis/{GROUP}/{VERSION}"
_ROUTE = re.compile(rf"{_ROOT}(?:/namespaces/([^/]+))?/(pods|nodes)(?:/([^/]+))?")
_KINDS = {"pods": "PodMetrics", "nodes": "NodeMetrics"}
_NOW = "@now"  # replaced as a body is sent, so that a body can be made once
_GZIP_FROM = 128 * 1024  # as Kubernetes' servers do
_DISCOVERY = {
    "kind": "APIResourceList",
    "apiVersion": "v1",
    "groupVersion": f"{GROUP}/{VERSION}",
    "resources": [
        {
            "name": name,
            "singularName": "",
            "namespaced": name == "pods",
            "kind": kind,
            "verbs": ["get", "list"],
        }
        for name, kind in _KINDS.items()
    ],
}


def _encode(document):
    return json.dumps(document, separators=(",", ":")).encode()


def _typed(kind, fields):
    return _encode({"kind": kind, "apiVersion": f"{GROUP}/{VERSION}", **fields})


def _sample(metadata, **amounts):
    return {"metadata": metadata | {"creationTimestamp": _NOW}, "timestamp": _NOW, "window": "15s", **amounts}


class MetricsApi:
    """Serves what was last set, stamped with the next second."""

    def __init__(self, tls):
        self.clear()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.socket = tls.wrap_socket(
            self._server.socket, server_side=True, do_handshake_on_connect=False
        )
        self._server.api = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def clear(self):
        self.samples = {"pods": {}, "nodes": {}}
        self.failing = {}  # such as {"pods": 503}

    def set_node(self, name, cpu, memory, *, labels=None):
        metadata = {"name": name, "labels": labels or {}}
        self.samples["nodes"][None, name] = _sample(metadata, usage={"cpu": cpu, "memory": memory})

    def set_pod(self, name, *, namespace="default", labels=None, **containers):
        """Each keyword names a container and gives its (cpu, memory)."""
        metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
        usage = [
            {"name": key, "usage": {"cpu": cpu, "memory": mem}} for key, (cpu, mem) in containers.items()
        ]
        self.samples["pods"][namespace, name] = _sample(metadata, containers=usage)

    def stamp(self):
        """Tests give a pod usage at once, but a sample from its first second does not count."""
        return timestamp(seconds_ago=-1)

    def listing(self, resource, namespace=None, selector=""):
        """The body of a list. Of selectors, it knows `a=b,c=d`."""
        wanted = dict(term.split("=") for term in selector.split(",") if term).items()
        items = [
            sample
            for (home, _), sample in self.samples[resource].copy().items()
            if namespace in {None, home} and wanted <= sample["metadata"]["labels"].items()
        ]
        return _typed(f"{_KINDS[resource]}List", {"metadata": {}, "items": items})

    def answer(self, path, selector):
        if path == _ROOT:
            return 200, _encode(_DISCOVERY)
        if not (route := _ROUTE.fullmatch(path)):
            return _failure(404)
        namespace, resource, name = route.groups()
        if status := self.failing.get(resource):
            return _failure(status)
        if not name:
            return 200, self.listing(resource, namespace, selector)
        sample = self.samples[resource].get((namespace, name))
        return (200, _typed(_KINDS[resource], sample)) if sample else _failure(404)


def _failure(code):
    return code, _encode({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code})


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """Tests kill API servers in the middle of requests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        status, body = self.server.api.answer(url.path, parse_qs(url.query).get("labelSelector", [""])[0])
        body = body.replace(_encode(_NOW), _encode(self.server.api.stamp()))
        self.send_response(status)
        if len(body) > _GZIP_FROM and "gzip" in self.headers.get("Accept-Encoding", ""):
            body = igzip.compress(body, 1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Keeps requests out of the tests' output."""
