import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.config.loading import ConfigSource
from exporter.config.settings import Settings
from exporter.config.values import Duration
from exporter.errors import InputError
from tests.support.tools import ROOT

CLEAN = """\
interval: 90s
clusters:
  - from: kubeconfig
    contexts: ["2024"]
    labels: {version: "1.10", gpu: "no"}
reclaim:
  reserved: {cpu: 500m}
"""
AS_TYPED = """\
---
# comment
interval: 1m30s  # comment
drop:
export_labels:
  pods:
clusters:
  - from: kubeconfig
    rename:
    contexts:
      - 2024
      -
    labels:
      <<: {version: 1.10}
      gpu: no
reclaim:
  reserved: {cpu: 0.5}
"""


@pytest.fixture
def load(tmp_path):
    def load(content, **layers):
        path = tmp_path / "kubecap.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ConfigSource(path, **layers).load()

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, encoding, newline):
    assert load(AS_TYPED.replace("\n", newline).encode(encoding)) == load(CLEAN)


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\n"])
def test_an_empty_file_is_the_defaults(load, content):
    assert load(content) == Settings()


def test_flags_beat_the_file_and_the_file_beats_a_commands_defaults(load):
    defaults = [{"stale_after": "1h", "reclaim": {"warm_up": "0s", "window": "1m"}}]
    loaded = load("{detail: pod, reclaim: {window: 2m}}", defaults=defaults, flags={"detail": "namespace"})
    assert (loaded.detail, loaded.stale_after) == ("namespace", 3600)
    assert (loaded.reclaim.warm_up, loaded.reclaim.window) == (0, 120)


def test_paths_are_relative_to_the_file(load, tmp_path):
    [entry] = load("clusters: [{from: kubeconfig, path: fleet/*.yaml}]").clusters
    assert entry.path == str(tmp_path / "fleet/*.yaml")
    login = "{servers: ['https://a.test'], command: [a], certificate_authority: ca.pem}"
    [hub] = load(f"clusters: [{{from: argocd, kubeconfig: hub, logins: [{login}]}}]").clusters
    assert (hub.kubeconfig, hub.logins[0].certificate_authority) == (
        str(tmp_path / "hub"),
        str(tmp_path / "ca.pem"),
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
CHAIN = "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(900))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("intervall: 5s", "unknown key 'intervall'; did you mean 'interval'?"),
        ("reclaim: {margin: 5}", "reclaim: unknown key 'margin'; did you mean 'margin_percent'?"),
        ("reclaim: {zzz: 5}", "reclaim: unknown key 'zzz'; expected one of margin_percent, max_node"),
        ("clusters: [{from: kubeconfig, pth: a}]", "clusters[0]: unknown key 'pth'; did you mean 'path'?"),
        ("clusters: [{from: argo}]", "clusters[0].from: expected one of argocd, in-cluster, karmada"),
        ("clusters: [{path: a}]", "clusters[0]: missing the key `from`"),
        ("clusters: {from: kubeconfig}", "clusters: expected a list, got keys with values"),
        ("detail: pods", "detail: expected one of container, namespace, pod, workload"),
        ("interval: soon", "interval: 'soon' is not a duration such as 15s"),
        ("interval: [1]", "interval: expected a single value"),
        ("interval: 0", "interval must be longer than 0s"),
        ("interval: 10m", "stale_after must be at least as long as interval"),
        ("reclaim: {window: 0s}", "reclaim: window must be longer than 0s"),
        ("reclaim: {reserved: {memory: 1GB}}", "reclaim.reserved.memory: '1GB' is not a quantity"),
        (
            "reclaim: {max_node_utilization_percent: {cpu: 101}}",
            "percent.cpu: expected a number >= 0 and <= 100",
        ),
        ("reclaim: {margin_percent: nan}", "reclaim.margin_percent: expected a number"),
        ("exclude_nodes: a b", "exclude_nodes: cannot read the label selector"),
        ("export_labels: {pods: [ops-managed, ops_managed]}", "'ops-managed' and 'ops_managed' would both"),
        ("cluster_label: node", "cluster_label: the label 'node' is taken"),
        ("clusters: [{from: in-cluster, labels: {cluster: a}}]", "'cluster' would be on a series twice"),
        ("clusters: [{from: in-cluster, labels: {a-b: c}}]", "'a-b' is not a Prometheus label name"),
        ("clusters: [{from: in-cluster, namespaces: [../x]}]", "'../x' is not the name of a namespace"),
        ("balance: {thresholds: {cpu: 60}}", "balance: the threshold of 'cpu' is above its target"),
        ("balance: {thresholds: {cpu: 1}, target_thresholds: {pods: 2}}", "must name the same resources"),
        ("balance: {basis: usage, thresholds: {a/gpu: 1}}", "'a/gpu' has no usage"),
        ("shapes: [{name: a, requests: {CPU: 1}}]", "shapes[0]: 'CPU' is not a resource such as cpu"),
        ("drop:\n\t- a", "line 2: found a tab character; indent with spaces"),
        ("```yaml\ndetail: pod\n```", "line 1: found a backtick (`); remove any Markdown fence"),
        ("detail: pod\n```\n", "line 2: found a backtick"),
        ("drop:\r\n- é\r\n- @a", "line 3: found @"),
        ("detail:\xa0pod\ninterval: 5s", "line 1: found a no-break space"),
        ('// ours\n{\n"detail": "pod"}', "line 1: found //; JSON has no comments"),
        ("exclude_nodes: !spot", "line 1: unexpected tag; quote text that starts with !"),
        ("exclude_nodes: ! spot", "line 1: unexpected tag"),
        ("drop: [*_usage]", "line 1: an alias has no anchor above it; quote text that starts with *"),
        ("drop: &a [*a]", "an alias has no anchor above it"),
        ("reclaim: {<<: a}", "<< takes keys with values"),
        ("detail: \x1b[0m", "a control character, at byte 8"),
        ("clusters: [{from: karmada, path: a}]", "clusters[0]: unknown key 'path' for this kind"),
        ("clusters: [{from: in-cluster, labels: {env: [a]}}]", "labels[env]: expected text, got a list"),
        ("drop: a", "drop: expected a list, got a single value"),
        ("shapes: [{name: a}, {name: a}]", "shapes: 2 are named 'a'"),
        ("detail: pod\ndetail: pod", "line 2: the key 'detail' is given twice"),
        ("a: b\n\tc: d", "line 2: found a tab character"),
        ("drop: [*]", "line 1: "),
        ("- a", "expected keys with values, got a list"),
        ("a: 1\n---\nb: 2", "expected one YAML document, found 2"),
        (b"detail: caf\xe9", "not text in UTF-8 or UTF-16"),
        pytest.param("- " * 100_000, "nested deeper than the limit of 64", id="deep"),
        pytest.param("[" * 100_000, "nest", id="deep flow"),
        pytest.param(BOMB, "aliases repeat more than the limit of 8 MiB", id="aliases"),
        pytest.param(CHAIN, "nested deeper than the limit of 64", id="deep by aliases"),
        pytest.param("#" * (2**20 + 1), "larger than the limit of 1 MiB", id="large"),
    ],
)
def test_an_error_names_the_file_the_key_and_what_was_expected(load, content, message):
    with pytest.raises(InputError, match=rf"kubecap\.yaml\b.*{re.escape(message)}"):
        load(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        ConfigSource(tmp_path / "gone.yaml").load()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 99), st.integers(0, 99), st.integers(0, 999))
def test_the_parts_of_a_duration_add_up(hours, minutes, milliseconds):
    expected = hours * 3600 + minutes * 60 + milliseconds / 1000
    assert Duration(f"{hours}h{minutes}m{milliseconds}ms") == pytest.approx(expected)


def test_the_example_of_the_defaults_has_the_defaults():
    assert ConfigSource(ROOT / "config/kubecap.yaml").load() == Settings()


def test_the_example_for_a_fleet_is_valid():
    assert len(ConfigSource(ROOT / "config/kubecap-fleet.yaml").load().clusters) > 1


def test_every_example_in_the_configuration_page_is_valid(load):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
    assert examples
    assert Settings() not in [load(example) for example in examples]
