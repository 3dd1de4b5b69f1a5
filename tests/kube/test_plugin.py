import asyncio
import json
import sys
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from exporter.kube.auth.plugin import MOST_AT_ONCE
from exporter.kube.auth.plugin_process import PluginProcess
from exporter.kube.http.errors import ClusterError
from exporter.timing import DEFAULT_TIMING, Timing
from tests.support.waiting import eventually

PRELUDE = """\
import json, os, pathlib, subprocess, sys, time
runs = pathlib.Path(__file__).with_name("runs")
with runs.open("a") as file:
    file.write("x")
run = len(runs.read_text())
def issue(**status):
    print(json.dumps({"kind": "ExecCredential", "status": status}))
"""


@pytest.fixture
def with_plugin(connect, tmp_path):
    def with_plugin(code, timing=DEFAULT_TIMING, cluster=None, **options):
        script = tmp_path / "login"
        script.write_text(f"#!{sys.executable}\n{PRELUDE}{code}")
        script.chmod(0o755)
        return connect(
            {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", **options}},
            cluster,
            timing,
        )

    return with_plugin


@pytest.fixture
def runs(tmp_path):
    return lambda: len((tmp_path / "runs").read_text())


def expiring_in(seconds):
    expiry = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    return f"issue(token=f't{{run}}', expirationTimestamp={expiry!r})"


@pytest.mark.parametrize("code", ["issue(token=f't{run}')", expiring_in(7200)], ids=["lasting", "expiring"])
async def test_one_run_serves_every_request(with_plugin, runs, code):
    ask = await with_plugin(code)
    answers = [*await asyncio.gather(ask(), ask(), ask()), await ask()]
    assert ({answer["Authorization"][0] for answer in answers}, runs()) == ({"Bearer t1"}, 1)


async def test_an_expired_token_is_renewed(with_plugin):
    ask = await with_plugin(expiring_in(-1))
    assert [(await ask())["Authorization"] for _ in range(2)] == [["Bearer t1"], ["Bearer t2"]]


async def test_a_401_brings_one_rerun_and_no_more(gate, with_plugin, runs):
    ask = await with_plugin("issue(token=f't{run}')")
    gate.refused = {"Bearer t1"}
    assert (await ask())["Authorization"] == ["Bearer t2"]
    gate.refused = {"Bearer t2", "Bearer t3"}
    with pytest.raises(ClusterError, match="HTTP 401"):
        await ask()
    assert runs() == 3


async def test_a_certificate_is_renewed_too(gate, with_plugin):
    issued = [gate.authority.issue_cert("client.test", common_name=name) for name in ("one", "two")]
    pairs = [
        (each.cert_chain_pems[0].bytes().decode(), each.private_key_pem.bytes().decode()) for each in issued
    ]
    ask = await with_plugin(
        f"certificate, key = {pairs!r}[run - 1]\n"
        "past = '2020-01-01T00:00:00Z'\n"
        "issue(clientCertificateData=certificate, clientKeyData=key, expirationTimestamp=past)"
    )
    assert [(await ask())["CN"] for _ in range(2)] == ["one", "two"]


async def test_the_plugin_gets_its_arguments_environment_and_cluster(gate, with_plugin):
    code = "info = json.loads(os.environ['KUBERNETES_EXEC_INFO'])\n"
    code += "issue(token=json.dumps([sys.argv[1:], os.environ['A'], info]))"
    ask = await with_plugin(code, args=["a b", 1], env=[{"name": "A", "value": 2}], provideClusterInfo=True)
    arguments, variable, info = json.loads((await ask())["Authorization"][0].removeprefix("Bearer "))
    assert (arguments, variable, info["spec"]["interactive"]) == (["a b", "1"], "2", False)
    assert info["spec"]["cluster"].keys() == {"server", "certificate-authority-data"}


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit(3)", "exited with status 3"),
        ("print('hello')", "did not print an ExecCredential"),
        ("issue()", "gave neither a token nor a certificate"),
        ("while True: print('x' * 9999)", "printed more than 1 MiB"),
    ],
)
async def test_a_failed_plugin_is_an_error_and_is_not_rerun_at_once(with_plugin, runs, code, cause):
    ask = await with_plugin(code)
    for _ in range(2):
        with pytest.raises(ClusterError, match=f"plugin 'login' {cause}"):
            await ask()
    assert runs() == 1


async def test_a_child_that_the_plugin_leaves_behind_is_not_waited_for(with_plugin):
    ask = await with_plugin("issue(token=str(subprocess.Popen(['sleep', '600']).pid))")
    child = psutil.Process(int((await ask())["Authorization"][0].removeprefix("Bearer ")))
    assert child.name() == "sleep"
    child.kill()


async def test_a_missing_plugin_is_named_with_its_hint(with_plugin):
    ask = await with_plugin("", command="no-such-login", installHint="Get it\nthere.")
    with pytest.raises(ClusterError, match=r"'no-such-login' is not installed \(Get it there\.\)"):
        await ask()


async def test_stderr_is_logged_once_and_stays_out_of_the_error(with_plugin, caplog, runs):
    ask = await with_plugin("sys.exit('session over')", Timing(plugin_failure_kept=0))
    for _ in range(2):
        with pytest.raises(ClusterError) as caught:
            await ask()
        assert "session over" not in str(caught.value)
    assert (caplog.messages, runs()) == (["login says: session over"], 2)


async def test_a_hanging_plugin_blocks_nobody(with_plugin, connect, runs):
    ask = await with_plugin("time.sleep(600)")
    hanging = asyncio.create_task(ask())
    await asyncio.to_thread(eventually, runs)
    assert await (await connect())()
    assert not hanging.done()
    hanging.cancel()
    await asyncio.wait([hanging])


async def test_a_hanging_plugin_is_ended_with_its_children(with_plugin, tmp_path):
    ask = await with_plugin(
        "runs.write_text(str(subprocess.Popen(['sleep', '600']).pid)); time.sleep(600)", Timing(plugin=0.1)
    )
    hanging = asyncio.create_task(ask())
    await asyncio.sleep(0)
    # Blocking the loop holds the deadline back until the plugin has its child.
    child = int(eventually(lambda: (tmp_path / "runs").read_text().strip("x")))
    with pytest.raises(ClusterError, match=r"did not finish in 0\.1 s"):
        await hanging

    def has_ended():
        try:
            return psutil.Process(child).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await asyncio.to_thread(eventually, has_ended)


async def test_clusters_with_one_exec_user_share_a_run_unless_it_is_told_the_cluster(gate, with_plugin, runs):
    code = "issue(token='t')"
    asks = [await with_plugin(code, cluster={"server": f"{gate.url}/{number}"}) for number in range(30)]
    await asyncio.gather(*(ask() for ask in asks))
    assert runs() == 1
    for number in (0, 1, 1):
        asks.append(
            await with_plugin(code, cluster={"server": f"{gate.url}/{number}"}, provideClusterInfo=True)
        )
        await asks[-1]()
    await (await with_plugin(code, env=[{"name": "PROFILE", "value": "other"}]))()
    assert runs() == 4


HELD = "while not runs.with_name('go').exists(): time.sleep(0.01)\nissue(token='t')"


async def test_only_a_few_plugins_run_at_once(with_plugin, runs, tmp_path, monkeypatch):
    started, start = [], PluginProcess.run
    monkeypatch.setattr(PluginProcess, "run", lambda *args: started.append(1) or start(*args))
    asks = [await with_plugin(HELD, args=[number]) for number in range(MOST_AT_ONCE + 3)]
    answers = asyncio.gather(*(ask() for ask in asks))
    await asyncio.to_thread(eventually, lambda: runs() >= MOST_AT_ONCE)
    assert len(started) == MOST_AT_ONCE
    (tmp_path / "go").touch()
    assert len(await answers) == runs() == MOST_AT_ONCE + 3


async def test_plugins_that_keep_hanging_leave_room_for_one_that_works(with_plugin, monkeypatch):
    hung_once = set()

    async def run(process, seconds):
        name = process._plugin.command[-1]  # noqa: SLF001
        if name == "works":
            return b"status: {token: t}"
        if name in hung_once:
            await asyncio.Future()
        hung_once.add(name)
        process.timed_out = True
        raise ClusterError("credentials", "timed out")

    monkeypatch.setattr(PluginProcess, "run", run)
    timing = Timing(plugin_failure_kept=0)
    hanging = [await with_plugin("", timing, args=[number]) for number in range(2 * MOST_AT_ONCE)]
    await asyncio.gather(*(ask() for ask in hanging), return_exceptions=True)
    again = [asyncio.create_task(ask()) for ask in hanging]
    assert (await (await with_plugin("", args=["works"]))())["Authorization"] == ["Bearer t"]
    for task in again:
        task.cancel()
    await asyncio.wait(again)


async def test_with_no_terminal_a_plugin_that_needs_one_is_not_run(with_plugin, tmp_path):
    with pytest.raises(ClusterError, match="interactiveMode Always, so only a command in a terminal"):
        await (await with_plugin("", interactiveMode="Always"))()
    assert not (tmp_path / "runs").exists()
