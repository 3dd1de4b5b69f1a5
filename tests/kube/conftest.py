import base64
import json
import os
from contextlib import AsyncExitStack

import pytest

from exporter.kube.auth.kubeconfig import Kubeconfig
from exporter.kube.http.client import Client
from exporter.timing import DEFAULT_TIMING
from tests.kube.servers import Gate
from tests.support.manifests import kubeconfig


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def running():
    async with AsyncExitStack() as stack:
        yield stack.enter_async_context


@pytest.fixture
async def gate(running):
    return await running(Gate())


@pytest.fixture
def connect(gate, running, tmp_path):
    """Gives a function that makes one request with this kubeconfig user, and returns what the gate saw."""

    async def connect(user=None, cluster=None, timing=DEFAULT_TIMING):
        authority = base64.b64encode(gate.authority.cert_pem.bytes()).decode()
        server = {"server": gate.url, "certificate-authority-data": authority} | (cluster or {})
        path = tmp_path / "kubeconfig"
        path.write_text(json.dumps(kubeconfig(c=(server, user or {}))))
        client = await running(Client(Kubeconfig.read([path]).access("c"), "c", timing))

        async def ask():
            return json.loads(await client.get("/api", "ask"))

        return ask

    return connect
