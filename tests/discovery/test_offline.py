"""`kubecap check --offline` says what `serve` would, and contacts nothing."""

import pytest

from exporter.cli.check_clusters import check_files
from exporter.discovery.inventory import Inventory
from exporter.errors import InputError
from tests.discovery.inventories import login_command
from tests.support.control_plane import write_kubeconfig
from tests.support.process import free_port
from tests.support.waiting import eventually

SERVER = {"server": f"https://127.0.0.1:{free_port()}"}
EXEC = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh"}
BAD_CONTEXTS = {
    "cannot read the token file": (SERVER, {"tokenFile": "gone"}),
    "cannot read the certificate-authority file": (SERVER | {"certificate-authority": "gone"}, {}),
    "is not a PEM certificate": (SERVER | {"certificate-authority-data": "Y2E="}, {}),
    "'no-such-login' is not installed": (SERVER, {"exec": EXEC | {"command": "no-such-login"}}),
    "has interactiveMode Always": (SERVER, {"exec": EXEC | {"interactiveMode": "Always"}}),
    "SOCKS is not supported": (SERVER | {"proxy-url": "socks5://127.0.0.1:1"}, {}),
}


@pytest.mark.parametrize("content", [None, "clusters: [oops"])
def test_what_stops_the_exporter_is_said_in_the_same_words(kubecap, tmp_path, content):
    if content:
        (tmp_path / ".kube").mkdir()
        (tmp_path / ".kube/config").write_text(content)
    checked, served = kubecap("check", "--offline"), kubecap("serve", "--web.listen-address=127.0.0.1:0")
    assert (checked.returncode, served.returncode, checked.stdout) == (1, 1, "")
    assert checked.stderr.splitlines() == served.stderr.splitlines()[-1:]


def test_what_the_exporter_would_log_is_said_too(kubecap, serve, tmp_path):
    contexts = {f"c{number}": context for number, context in enumerate(BAD_CONTEXTS.values())}
    entries = [
        {
            "from": "kubeconfig",
            "path": str(write_kubeconfig(tmp_path / "all", **contexts)),
            "contexts": ["*"],
        },
        {"from": "karmada", "kubeconfig": "missing"},
    ]
    exporter = serve(config={"clusters": entries, "drop": ["kubecap_nothing"]})
    checked = kubecap("check", "--offline", f"--config.file={exporter.config_path}")
    assert checked.returncode == 1
    for cause in (*BAD_CONTEXTS, "missing: No such file", "'kubecap_nothing' matches no family"):
        eventually(lambda cause=cause: cause in exporter.log)
        assert cause in checked.stderr


async def test_no_plugin_is_run_and_a_bad_file_in_a_folder_counts(settings, tmp_path):
    program, *args = login_command(tmp_path / "runs", "token")
    (tmp_path / "members").mkdir()
    write_kubeconfig(tmp_path / "members/a", a=(SERVER, {"exec": EXEC | {"command": program, "args": args}}))
    config = settings(
        {"from": "kubeconfig", "path": "members"}, {"from": "karmada", "kubeconfig": "members/a"}
    )
    await check_files(Inventory(), config)
    assert not (tmp_path / "runs").exists()
    (tmp_path / "members/b").write_text("{")
    with pytest.raises(InputError, match="members/b, line"):
        await check_files(Inventory(), config)
