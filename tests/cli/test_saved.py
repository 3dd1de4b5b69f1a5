import json
import shlex
import tracemalloc

import pytest
import yaml

from exporter.config.settings import Settings
from exporter.errors import InputError
from exporter.files import objects, saved
from exporter.kube.kinds.scope import Scope
from exporter.kube.kinds.table import NODES, POD_USAGE, PODS
from tests.cli.output import listed, stdout
from tests.support.autoscaling import autoscaler_status, node_group
from tests.support.kubecap import COMMAND
from tests.support.manifests import node, pod
from tests.support.offline import changed, stamp
from tests.support.process import run

LONG_AGO = 1_700_000_000
NODE = node("n", cpu=4, labels={"version": "1.10", "city": "Zürich"}, unschedulable=True)
POD = pod("web-0", node="n", requests={"cpu": 0.5}, owner=("StatefulSet", "web"), priority=7)


def raw_list(item):
    return {"kind": f"{item['kind']}List", "items": [{k: v for k, v in item.items() if k != "kind"}]}


LOGS = """\
==== START logs for container app of pod default/web-0 ====
{"kind": "Pod", "metadata": {"name": "only-logged"}}
==== END logs for container other of pod default/web-0 ====
no newline==== END logs for container app of pod default/web-0 ====
"""
LAYOUTS = {
    "list": json.dumps(listed(NODE, POD, {"kind": "Service"}), indent=4, ensure_ascii=False),
    "appended lists": "\n".join(json.dumps(listed(each), indent=4) for each in (NODE, POD)),
    "raw lists": "".join(json.dumps(raw_list(each)) for each in (NODE, POD)),
    "lines": "\n".join(map(json.dumps, (NODE, POD))),
    "array": json.dumps([NODE, POD]),
    "yaml list": yaml.safe_dump(listed(NODE, POD), allow_unicode=True),
    "yaml with an alias": yaml.safe_dump(listed(NODE, POD, POD)),
    "yaml with a merge key": yaml.safe_dump(listed(NODE, {"MERGE": POD})).replace("MERGE", "<<"),
    "yaml with a repeated key": yaml.safe_dump(listed(NODE, POD)).replace(
        "  kind: Pod", "  kind: A\n  kind: Pod"
    ),
    "yaml with tags": yaml.safe_dump(listed(NODE, POD))
    .replace("web-0", "!!binary d2ViLTA=")
    .replace("Pod", "!x Pod"),
    "yaml with yes for true": yaml.safe_dump(listed(NODE, POD)).replace(
        "unschedulable: true", "unschedulable: yes"
    ),
    "yaml in braces": yaml.safe_dump(listed(NODE, POD), default_flow_style=True),
    "json, then yaml": f"{json.dumps(NODE)}\n---\n{yaml.safe_dump(POD)}",
    "json with nulls": json.dumps(listed(NODE, None, POD | {"spec": POD["spec"] | {"tolerations": None}})),
    "joined files with BOMs": "---\n\ufeff".join(
        yaml.safe_dump({"kind": e["kind"]} | e, sort_keys=False) for e in (NODE, POD)
    ),
    "lists in a list": json.dumps(listed(listed(NODE), raw_list(POD), {"kind": "AllowList", "items": 1})),
    "dump": f"{json.dumps(raw_list(NODE))}\n{LOGS}{json.dumps(raw_list(POD))}\n{LOGS}",
    "yaml with empty keys": yaml.safe_dump(listed(NODE, None, POD | {"status": None})),
    "yaml documents": "# saved on Monday\n" + yaml.safe_dump_all([NODE, None, listed(POD)]),
}


def read(content):
    return saved.read_saved(content, "f").snapshot(Scope("c", Settings()).requests([PODS, NODES, POD_USAGE]))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_of_saving_reads_alike(layout, encoding):
    snapshot = read(LAYOUTS[layout].replace("\n", "\r\n").encode(encoding))
    [host], [web] = snapshot.nodes, snapshot.pods
    assert (snapshot.known, snapshot.unreadable) == ({"nodes", "pods"}, [])
    assert (host.state, host.labels) == ("cordoned", NODE["metadata"]["labels"])
    assert (web.template.workload, web.template.priority) == ("web", 7)
    assert (host.allocatable["cpu"], web.template.resources.requests["cpu"]) == (4 * 10**9, 5 * 10**8)


def test_a_kind_that_is_missing_is_unknown_and_an_empty_list_of_it_is_not():
    assert read(json.dumps(listed(NODE)).encode()).known == {"nodes"}
    assert read(b'{"kind": "PodList", "items": []}').known == {"pods"}


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_an_odd_pod_costs_only_itself(dump):
    snapshot = read(dump(listed(POD, pod("odd", node="n", priority="high"))).encode())
    assert [each.name for each in snapshot.pods] == ["web-0"]
    assert [each.node for each in snapshot.unreadable] == ["n"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "expected the output of"),
        (b"NAME   STATUS\nn1     Ready\n", "expected the output of"),
        (b'{"items": [1]}', "expected the output of"),
        (LAYOUTS["list"].encode()[:-50], "cut short"),
        (b'{"items": [' + b" " * 2**22, "the JSON is cut short or damaged"),
        (LAYOUTS["dump"].encode()[:-50], "cut short in a container's logs"),
        (json.dumps(listed(NODE, {"metadata": POD["metadata"]})).encode(), "something with no `kind`"),
        (b'{"kind": "List", "items": [' * 9 + b"]}" * 9, "lists are nested deeper than the limit"),
        (b"Warning: v1 is deprecated\n" + LAYOUTS["list"].encode(), "line 1: .* without 2>&1"),
        (b"```\n" + LAYOUTS["yaml list"].encode(), "line 1: found a backtick"),
        (b"a: &a " + b"x" * 500_000 + b"\nb: [" + b"*a," * 20_000 + b"]\n", "aliases repeat more than"),
        (LAYOUTS["list"].encode("utf-16")[:-1], "not text in UTF-8"),
        (LAYOUTS["yaml list"].encode() * 2, "given twice; put a line of --- between"),
        (b'{"kind": "PodList", "metadata": {"continue": "x"}, "items": []}', "only one page"),
        (b"[" * 100_000, "nested too deeply"),
        (b"items: " + b"[" * 70 + b"]" * 70, "nested deeper than the limit"),
        (b"items:\n- kind: 'Pod\n", "line 3"),
        (b"items:\n- [kind]: Pod\n", "unexpected key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=f"^f.*{message}"):
        read(content)


def test_yaml_that_is_cut_anywhere_is_refused_or_has_every_object():
    content = LAYOUTS["yaml list"].encode()
    whole = content.rindex(b"kind: List") + len(b"kind: L")
    for length in range(whole):
        with pytest.raises(InputError, match="cut short|UTF-8" if length > 25 else None):
            read(content[:length])
    assert len(read(content[:whole]).pods) == 1


@pytest.mark.parametrize("first", ["", "anchored: &a 1\nagain: *a\n"], ids=["plain", "with an alias"])
def test_kubectls_yaml_takes_little_more_memory_than_its_text(first):
    content = (first + yaml.safe_dump(listed(*(pod(f"p{i}", node="n") for i in range(200))))).encode()
    tracemalloc.start()
    try:
        assert len(saved.read_saved(content, "f").by_kind["Pod"]) == 200
        assert tracemalloc.get_traced_memory()[1] < 5 * len(content)
    finally:
        tracemalloc.stop()


def test_large_yaml_is_refused_in_favour_of_json(monkeypatch):
    monkeypatch.setattr(objects, "MAX_YAML_BYTES", 100)
    with pytest.raises(InputError, match="save it as JSON"):
        read(LAYOUTS["yaml list"].encode())


def test_a_pipe_from_one_namespace_is_read_with_a_warning(kubecap):
    done = kubecap("allocations", "--file=-", "-g", "cluster", stdin=LAYOUTS["list"])
    assert "└─ stdin" in stdout(done)
    assert "saved without -A" in done.stderr


def test_nodes_alone_are_not_shown_as_empty(kubecap, save):
    done = kubecap("allocations", save(NODE))
    assert stdout(done, 1) == ""
    assert "the file has no pods" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("given", ["--file=saved.json", "--file=- <saved.json"])
def test_a_small_file_is_read_under_a_limit_on_address_space(save, tmp_path, given):
    save(NODE, POD)
    done = run(["sh", "-c", f"ulimit -v 1000000; {shlex.join(COMMAND)} allocations {given}"], tmp_path)
    assert "web-0" in stdout(done)


def test_every_format_of_kubectl_reads_alike(plane):
    plane.create(node("n", unschedulable=True), pod("web-0", node="n", requests={"cpu": "500m"}))
    dump = ("cluster-info", "dump", "--namespaces=default,kube-system", "--pod-running-timeout=1s")
    get = ("get", "nodes,pods", "-A")
    for command, output in [(get, "json"), (get, "yaml"), (get, "kyaml"), (dump, "json"), (dump, "yaml")]:
        done = plane.kubectl(*command, f"--output={output}", env={"KUBECTL_KYAML": "true"})
        snapshot = read(stdout(done).encode())
        assert ("START logs" in done.stdout) == (command is dump)
        assert [(each.name, each.state) for each in snapshot.nodes] == [("n", "cordoned")]
        assert [each.template.resources.requests["cpu"] for each in snapshot.pods] == [5 * 10**8]


@pytest.mark.parametrize(("pod_started", "ceiling"), [(LONG_AGO - 60, 12), (LONG_AGO + 3600, None)])
def test_an_old_file_keeps_its_ceilings_unless_the_status_was_stale_even_then(
    kubecap, save, pod_started, ceiling
):
    member = node("n", cpu=4, labels={"eks.amazonaws.com/nodegroup": "web"})
    running = changed(
        pod("p", node="n", requests={"cpu": 1}), "status", startTime=stamp(pod_started), containerStatuses=[]
    )
    file = save(member, running, autoscaler_status(node_group("web", 1, 3), at=LONG_AGO))
    rows = json.loads(stdout(kubecap("allocations", file, "--ceiling", "-gpool", "-rcpu", "-ojson")))["rows"]
    assert rows[-1]["ceiling"] == ceiling
