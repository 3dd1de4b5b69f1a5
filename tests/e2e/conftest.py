import pytest

from tests.support.control_plane import write_kubeconfig
from tests.support.kubecap import command_with


@pytest.fixture
def watch(serve, tmp_path):
    """Starts a kubecap that refreshes each second. Other keywords name contexts, and so clusters."""

    def watch(settings=None, entry=None, timing=None, **contexts):
        path = write_kubeconfig(tmp_path / "kubeconfig", **contexts)
        clusters = [{"from": "kubeconfig", "path": str(path), "contexts": ["*"], **(entry or {})}]
        config = {"clusters": clusters, "interval": "1s", "reclaim": {"warm_up": "0s"}}
        return serve(config=config | (settings or {}), command=command_with(**timing or {}))

    return watch
