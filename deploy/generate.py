"""Writes the rules, the chart's copy of rules and dashboards, and the plain manifests."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import yaml

from deploy.alerts import rules
from exporter.kube.kinds.table import KINDS
from grafana.promql import CLUSTER, cluster_label_option
from grafana.render import dashboards

ROOT = Path(__file__).parents[1]
NOTICE = "# Written by `make generate` from {}. Do not edit.\n"
READER = "kubecap-reader"

Manifest = dict[str, Any]


class BlockDumper(yaml.SafeDumper):
    """Keeps the lines of a file inside a ConfigMap as lines."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def rules_file(cluster_label: str) -> str:
    text = yaml.safe_dump(rules(), sort_keys=False, width=100)
    return NOTICE.format("deploy/alerts") + text.replace(CLUSTER, cluster_label)


def rendered_chart(name: str) -> list[Manifest]:
    """The chart's defaults, as a release and namespace of one name, with the namespace first."""
    helm = shutil.which("helm", path=os.pathsep.join([str(ROOT / ".tools/bin"), *os.get_exec_path()]))
    if not helm:
        raise click.ClickException("helm is neither in .tools/bin nor on PATH: run `make tools`")
    command = [helm, "template", name, str(ROOT / "deploy/chart"), f"--namespace={name}"]
    output = subprocess.check_output(command, text=True)  # noqa: S603 - the arguments are our own
    manifests = list(yaml.safe_load_all(output))
    for manifest in manifests:
        del manifest["metadata"]["labels"]["app.kubernetes.io/managed-by"]
    metadata = {"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    return [{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, *manifests]


def member_manifests() -> list[Manifest]:
    """The chart's ServiceAccount and RBAC without its workload, and a token that does not expire."""
    kinds = {"Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding"}
    metadata = {
        "name": READER,
        "namespace": READER,
        "annotations": {"kubernetes.io/service-account.name": READER},
    }
    token = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "type": "kubernetes.io/service-account-token",
    }
    return [*(manifest for manifest in rendered_chart(READER) if manifest["kind"] in kinds), token]


def manifests_file(manifests: list[Manifest]) -> str:
    return NOTICE.format("deploy/chart") + yaml.dump_all(manifests, Dumper=BlockDumper, sort_keys=False)


def kinds_file() -> str:
    """What the chart makes its RBAC rules of."""
    rows = [
        {
            "source": kind.source,
            "required": kind.required,
            "namespaced": kind.namespaced and not kind.single,
            "rule": {
                "apiGroups": [kind.group],
                "resources": [kind.plural],
                "verbs": list(kind.verbs),
                **({"resourceNames": [kind.single.rpartition("/")[2]]} if kind.single else {}),
            },
        }
        for kind in KINDS
    ]
    return NOTICE.format("exporter/kube/kinds/table.py") + yaml.safe_dump(
        {"kinds": rows}, default_flow_style=None
    )


def generated_files() -> Iterator[tuple[str, str]]:
    """In order: the manifests are rendered from the chart, with the files before them in place."""
    yield "deploy/chart/files/kinds.yaml", kinds_file()
    for_chart = {"rules.yaml": rules_file(CLUSTER), **dashboards(CLUSTER, indent=None)}
    yield from ((f"deploy/chart/files/{name}", text) for name, text in for_chart.items())
    yield "config/rules.yaml", rules_file("cluster")
    yield "deploy/manifests/kubecap.yaml", manifests_file(rendered_chart("kubecap"))
    yield "deploy/member/rbac.yaml", manifests_file(member_manifests())


@click.command()
@click.option(
    "--rules-for",
    type=cluster_label_option,
    metavar="LABEL",
    help="Only print the rules, for this cluster_label.",
)
def main(rules_for: str | None) -> None:
    """Rewrite the generated files of config/ and deploy/."""
    if rules_for:
        click.echo(rules_file(rules_for), nl=False)
        return
    for path, text in generated_files():
        (ROOT / path).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
