"""kubecap on simulated clusters: in a virtual clock's time with production's timers, or as a process."""

import io
import json
import logging
from contextlib import ExitStack, asynccontextmanager

import aiohttp

from exporter import logs
from exporter.config.loading import ConfigSource
from exporter.demo import objects
from exporter.demo.server import kubeconfig, listening
from exporter.demo.world import World
from exporter.discovery.inventory import Inventory
from exporter.discovery.sharding import Shard
from exporter.fleet.daemon import Daemon
from exporter.web.app import application
from tests.support.kubecap import Exporter, Kubecap, command_with
from tests.support.simulator import running_pod
from tests.support.waiting import eventually
from tests.support.web import Response


def small_world(name="east"):
    """One node of 64 cores that uses 2, and one pod that requests 1 and uses 0.5."""
    world = World(name)
    world.put(objects.node("node-1", {"cpu": "64", "memory": "64Gi"}), running_pod("first"))
    world.node_usage["node-1"] = objects.usage(2, 2**30)
    world.pod_usage["shop", "first"] = [{"name": "app", "usage": objects.usage(0.5, 2**20)}]
    return world


def _config(folder, clusters, user=None, entry=None, **settings):
    folder.mkdir(parents=True)
    path = folder / "kubeconfig"
    path.write_text(json.dumps(kubeconfig({each.name: each.url for each in clusters}, user)))
    entry = {"from": "kubeconfig", "path": str(path), "contexts": ["*"], **(entry or {})}
    return {"clusters": [entry], "reclaim": {"warm_up": "0s"}, **settings}


class _Following(Exporter):
    def shows_cpu(self, family, value, cluster="east", **labels):
        __tracebackhide__ = True
        return self.shows(f"kubecap_{family}", value, cluster=cluster, resource="cpu", **labels)

    def requests(self, cores, cluster="east"):
        __tracebackhide__ = True
        return self.shows_cpu("cluster_requests", cores, cluster)

    def up(self, source="pods", cluster="east"):
        __tracebackhide__ = True
        return self.shows("kubecap_source_up", 1, cluster=cluster, source=source)

    def down(self, reason, source="pods", cluster="east", *, times=1):
        """The first scrape in which a source is down, and has failed so often for this reason."""
        __tracebackhide__ = True

        def failed():
            scrape, labels = self.scrape(), {"cluster": cluster, "source": source}
            errors = scrape.by("kubecap_source_errors_total", "reason", **labels)
            assert errors.get(reason, 0) >= times, errors
            assert scrape.value("kubecap_source_up", **labels) == 0
            return scrape

        return eventually(failed)

    def errors(self, source="pods", cluster="east"):
        errors = self.scrape().by("kubecap_source_errors_total", "reason", cluster=cluster, source=source)
        return {reason: count for reason, count in errors.items() if count}

    def in_step(self, cluster):
        """Waits until both watches of a `small_world` have brought an event. It then requests 3 cores."""
        self.requests(1, cluster.name)
        eventually(lambda: cluster.watching("pods") and cluster.watching("nodes"))
        cluster.world.put(running_pod("second", "2"), objects.node("node-2", {"cpu": "1"}))
        self.shows_cpu("cluster_capacity", 65, cluster.name)
        self.requests(3, cluster.name)
        return self

    def lines(self, *words):
        return [line for line in self.log.splitlines() if all(word in line for word in words)]


class FollowerProcess(Kubecap, _Following):
    """For signals, memory and sockets. Other keywords than `timing` are config."""

    def __init__(self, folder, *clusters, timing=None, **options):
        config = _config(folder, clusters, **{"interval": "50ms", **options})
        super().__init__(folder, config=config, command=command_with(**timing or {}))


class Follower(_Following):
    """The daemon and its web server on the clock's loop, inside `with`. Keywords are config."""

    def __init__(self, folder, clock, *clusters, **options):
        self._clock, self._log, self._running = clock, io.StringIO(), ExitStack()
        self.config_path = folder / "kubecap.yaml"
        self.write_config(_config(folder, clusters, **options))

    def __enter__(self):
        handler, logger = logging.StreamHandler(self._log), logging.getLogger("exporter")
        handler.setFormatter(logs.Formatter("logfmt"))
        logger.setLevel("INFO")
        logger.addHandler(handler)
        self._running.callback(logger.removeHandler, handler)
        self._running.enter_context(self._clock.entered(self._serving()))
        return self

    def __exit__(self, *_):
        self._running.close()

    @property
    def log(self):
        return self._log.getvalue()

    def get(self, path):
        async def get():
            async with self._session.get(path) as response:
                return Response(response.status, response.headers, await response.read())

        return self._clock.run(get())

    @asynccontextmanager
    async def _serving(self):
        self.daemon = Daemon(ConfigSource(self.config_path), Inventory(), Shard())
        async with (
            self.daemon,
            listening(application(self.daemon)) as url,
            aiohttp.ClientSession(url) as self._session,
        ):
            yield
