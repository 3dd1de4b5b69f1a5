import asyncio
import os
import socket
import uuid

import pytest
import yaml

from exporter.config.loading import ConfigSource
from exporter.discovery.finders import finder_for
from exporter.discovery.inventory import Inventory
from exporter.kube.http import resolver
from exporter.timing import Timing
from tests.discovery.documented import rules_of
from tests.support.control_plane import write_kubeconfig
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def no_cluster_of_the_developer(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """An inventory asks each context whether it is Karmada, and most here have made-up hosts."""

    def resolve_nothing(*_):
        raise socket.gaierror

    monkeypatch.setattr(resolver, "_addresses", resolve_nothing)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def settings(tmp_path):
    """Settings with these entries, from a config file in `tmp_path`."""

    def settings(*entries):
        path = tmp_path / "kubecap.yaml"
        path.write_text(yaml.safe_dump({"clusters": list(entries), "interval": "20ms"}))
        return ConfigSource(path).load()

    return settings


@pytest.fixture
async def finder(settings):
    """The finder of one entry. Finders contact hubs only, never the clusters that they find."""
    made = []

    def finder(kind, **entry):
        made.append(finder_for(settings({"from": kind, **entry}).clusters[0]))
        return made[-1]

    yield finder
    for each in made:
        await each.close()


class Followed(Inventory):
    @property
    def names(self):
        return [cluster.name for cluster in self.clusters]

    async def comes_to(self, attribute, value):
        await asyncio.to_thread(eventually, lambda: getattr(self, attribute), equals=value)

    @property
    def ups(self):
        return self.discoveries()


@pytest.fixture
async def follow(settings):
    """An inventory of these entries that keeps looking, as the daemon's does."""
    made = []

    async def follow(*entries, only_name=None, shard=None, **timing):
        made.append(
            inventory := Followed(only_name=only_name, timing=Timing(file_poll=0.02, **timing), shard=shard)
        )
        await inventory.configure(settings(*entries))
        inventory.follow(lambda: None)
        return inventory

    yield follow
    for each in made:
        await each.close()


@pytest.fixture
def namespace():
    return f"fleet-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def on_hub(session_plane, namespace, tmp_path):
    """The keys of an entry that reads a new namespace of a real API server, with the documented Role."""
    context = session_plane.context(rules_of("kubecap-secrets"), [namespace])
    return {"kubeconfig": str(write_kubeconfig(tmp_path / "hub", hub=context)), "namespace": namespace}
