"""The tables of `kubecap top`, rounded as kubectl rounds."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from msgspec import Struct, structs

from exporter.cli.options import Target
from exporter.cli.read_clusters import Listables, Survey, survey
from exporter.cli.terminal import Cells, aligned, write
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.kube.kinds.kind import Listable
from exporter.kube.kinds.nodes import NODES
from exporter.kube.kinds.usage import samples
from exporter.model.quantity import CPU, MEMORY, MILLICORE, NOTHING, Amounts
from exporter.model.records import Sample

UNKNOWN = "<unknown>"


class Listing(Struct, frozen=True):
    name: str | None
    selector: str | None
    sort_by: str | None
    headers: bool

    def narrowed(self, listable: Listable[Any]) -> Listable[Any]:
        selectors = {
            "labelSelector": self.selector,
            "fieldSelector": self.name and f"metadata.name={self.name}",
        }
        return structs.replace(listable, selectors={key: text for key, text in selectors.items() if text})

    def rank(self, cpu: int, memory: int) -> int:
        return -_millicores(cpu) if self.sort_by == CPU else -memory if self.sort_by == MEMORY else 0


def show_nodes(target: Target, listing: Listing, *, of_capacity: bool) -> None:
    def plan(_: Settings, cluster: Cluster) -> Listables:
        if cluster.namespaces:
            return []
        return [("nodes", listing.narrowed(NODES)), ("node_usage", listing.narrowed(samples("nodes")))]

    found = survey(target, plan)
    sampled: list[tuple[int, Cells]] = []
    unsampled: list[Cells] = []
    for cluster, snapshot in found.snapshots.items():
        sizes = {node.name: node.capacity if of_capacity else node.allocatable for node in snapshot.nodes}
        for name in sorted(sizes if "nodes" in snapshot.known else snapshot.node_samples):
            if listing.name not in (None, name):
                continue
            if sample := snapshot.node_samples.get(name):
                cells = (name, cluster, *_node_cells(sample, sizes.get(name, NOTHING)))
                sampled.append((listing.rank(sample.cpu, sample.memory), cells))
            else:
                unsampled.append((name, cluster, *[UNKNOWN] * 4))
    rows = [cells for _, cells in sorted(sampled, key=itemgetter(0))] + unsampled
    header = ("NAME", "CLUSTER", "CPU(cores)", "CPU%", "MEMORY(bytes)", "MEMORY%")
    _show(found, listing, header, rows, f"no node {listing.name!r}" if listing.name else "no nodes")


def _node_cells(sample: Sample, size: Amounts) -> Cells:
    return (
        _cpu(sample.cpu),
        _percent(_millicores(sample.cpu), _millicores(size.get(CPU, 0))),
        _memory(sample.memory),
        _percent(sample.memory, size.get(MEMORY, 0)),
    )


def show_pods(
    target: Target, listing: Listing, namespace: str | None, *, containers: bool, with_sum: bool
) -> None:
    """An empty `namespace` is all of them, and None is each cluster's own."""
    asked: set[str] = set()

    def plan(_: Settings, cluster: Cluster) -> Listables:
        namespaces = _namespaces(cluster, namespace)
        asked.update(namespaces)
        return [
            ("pod_usage", listing.narrowed(samples("pods", n, by_container=containers))) for n in namespaces
        ]

    found = survey(target, plan)
    pods = [
        (home, name, cluster, snapshot.pod_samples[key])
        for cluster, snapshot in found.snapshots.items()
        for home, name, key in sorted([(*key.partition("/")[::2], key) for key in snapshot.pod_samples])
        if listing.name in (None, name)
    ]
    if listing.sort_by:
        pods.sort(key=lambda pod: listing.rank(pod[3].cpu, pod[3].memory))
    rows: list[Cells]
    if containers:
        header = ["NAMESPACE", "POD", "NAME", "CLUSTER", "CPU(cores)", "MEMORY(bytes)"]
        rows = [
            (home, name, container, cluster, _cpu(cpu), _memory(memory))
            for home, name, cluster, sample in pods
            for container, cpu, memory in _containers(sample, listing)
        ]
    else:
        header = ["NAMESPACE", "NAME", "CLUSTER", "CPU(cores)", "MEMORY(bytes)"]
        rows = [(home, name, cluster, _cpu(s.cpu), _memory(s.memory)) for home, name, cluster, s in pods]
    if with_sum and pods:
        rows += _sum_rows([pod[3] for pod in pods], blanks=len(header) - 2)
    where = ""
    if namespace != "" and "" not in asked:
        where = f" in namespace {', '.join(sorted(asked))}; -A shows all namespaces"
        if len(asked) == 1:
            header, rows = header[1:], [row[1:] for row in rows]
    what = f"pod {listing.name!r}" if listing.name else "any pod"
    _show(found, listing, header, rows, f"no sample of {what}{where}")


def _namespaces(cluster: Cluster, wanted: str | None) -> Sequence[str]:
    allowed = cluster.namespaces
    if wanted is None:
        wanted = cluster.default_namespace if not allowed or cluster.default_namespace in allowed else ""
    return [each for each in allowed if wanted in ("", each)] if allowed else [wanted]


def _containers(sample: Sample, listing: Listing) -> list[tuple[str, int, int]]:
    parts = sample.containers or [(UNKNOWN, sample.cpu, sample.memory)]
    return sorted(parts, key=lambda part: (listing.rank(*part[1:]), part[0]))


def _sum_rows(pods: Sequence[Sample], blanks: int) -> Iterator[Cells]:
    yield [""] * blanks + ["________"] * 2
    yield [""] * blanks + [_cpu(sum(each.cpu for each in pods)), _memory(sum(each.memory for each in pods))]


def _show(found: Survey, listing: Listing, header: Cells, rows: Sequence[Cells], if_none: str) -> None:
    if rows:
        write(aligned([header, *rows] if listing.headers else rows))
    elif any(snapshot.known for snapshot in found.snapshots.values()):
        (found.failures if listing.name else found.notes).append(f"found {if_none}")
    found.conclude()


def _millicores(nanocores: int) -> int:
    return -(-nanocores // MILLICORE)


def _cpu(nanocores: int) -> str:
    return f"{_millicores(nanocores)}m"


def _memory(size: int) -> str:
    return f"{size >> 20}Mi"


def _percent(part: int, whole: int) -> str:
    # In floats and in this order, since that is how kubectl comes to show 290m of 1 core as 28%.
    return f"{int(part / whole * 100)}%" if whole else UNKNOWN
