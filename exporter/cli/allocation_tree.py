"""The rows of `kubecap allocations`: nodes and pods, split level by level and measured."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from exporter.capacity import rollup
from exporter.capacity.assessment import Assessment
from exporter.capacity.nodes import NodeInfo, sum_nodes, unpromised
from exporter.capacity.rollup import PodUsages, group
from exporter.model.quantity import NOTHING, PODS, SAMPLED, Amounts, total
from exporter.model.records import Pod, Source
from exporter.model.selectors import Toleration, matches, parse_selector, tolerates

NO_NAME = "__"


class Question(Struct, frozen=True):
    groups: tuple[str, ...]
    columns: tuple[str, ...]
    resources: tuple[str, ...]
    namespaces: tuple[str, ...]
    selector: str
    ignored_taints: tuple[str, ...]
    """`*` is all of them."""
    show_zero: bool
    order: tuple[tuple[str, bool], ...]
    limits_count: bool


class Share(Struct, frozen=True, gc=False):
    """What one cluster has in a row."""

    cluster: str
    known: frozenset[Source]
    pools: Mapping[str, str]
    """By node."""
    hosts: Sequence[NodeInfo] | None
    """None if the row is not made of nodes."""
    pods: PodUsages


class Row(Struct, frozen=True, gc=False):
    name: str
    utilization: Amounts
    requested: Amounts
    limit: Amounts
    allocatable: Amounts = NOTHING
    free: Amounts = NOTHING
    schedulable: Amounts = NOTHING
    reclaimable: Amounts = NOTHING
    children: Sequence["Row"] = ()


class Line(NamedTuple):
    """A row, for one resource."""

    path: tuple[str, ...]
    """The resource, then a name for each level down to the row's."""
    branch: str
    amounts: list[int | None]
    """One for each of the question's columns."""


def share_of(cluster: str, assessment: Assessment, question: Question) -> Share:
    selector = parse_selector(question.selector)
    tolerations = tuple(map(_toleration, question.ignored_taints))
    hosts = [
        host
        for host in assessment.hosts
        if matches(selector, host.node.labels) and tolerates(tolerations, host.node.repelling_taints)
    ]
    pools = {host.node.name: host.pool for host in hosts}
    pods = assessment.bound
    if selector or "*" not in question.ignored_taints:
        pods = [each for each in pods if each.pod.node in pools]
    if question.namespaces:
        pods = [each for each in pods if each.pod.template.namespace in question.namespaces]
    known = assessment.snapshot.known
    return Share(cluster, known, pools, hosts if "nodes" in known else None, pods)


def _toleration(pattern: str) -> Toleration:
    key, equals, value = pattern.partition("=")
    return Toleration(key.replace("*", ""), "Equal" if equals else "Exists", value)


def tree(shares: Sequence[Share], levels: Sequence[str], question: Question) -> Row:
    # A node or pod is never summed with its namesake in another cluster or namespace.
    def splitter(depth: int) -> Callable[[Share], Iterator[tuple[str, Share]]]:
        level, above = levels[depth], levels[:depth]
        with_cluster = len(shares) > 1 and not {"cluster", "node", "pod"} & {*above}
        with_namespace = not {"namespace", "workload", "pod"} & {*above}
        return lambda share: _split(share, level, with_cluster=with_cluster, with_namespace=with_namespace)

    splitters = [splitter(depth) for depth in range(len(levels))]

    def row(name: str, parts: Sequence[Share], depth: int) -> Row:
        children: dict[str, list[Share]] = {}
        for part in parts if depth < len(levels) else ():
            for child, piece in splitters[depth](part):
                children.setdefault(child, []).append(piece)
        below = [row(child, pieces, depth + 1) for child, pieces in sorted(children.items())]
        return _measure(name, parts, below or (), question)

    return row("", shares, 0)


def _split(
    share: Share, level: str, *, with_cluster: bool, with_namespace: bool
) -> Iterator[tuple[str, Share]]:
    if level == "cluster":
        yield share.cluster, share
        return
    prefix = f"{share.cluster}/" if with_cluster and level in ("node", "pod") else ""
    hosts: dict[str, list[NodeInfo]] = {}
    if level in ("pool", "node"):

        def place(node: str) -> str:
            return node if level == "node" else share.pools.get(node, NO_NAME)

        hosts = group(share.hosts or (), lambda host: place(host.node.name))
        pods = group(_on_nodes(share), lambda each: place(each.pod.node))
    else:
        pods = group(share.pods, lambda each: _name(each.pod, level, with_namespace=with_namespace))
    for name in hosts or pods:
        yield (
            prefix + name,
            Share(share.cluster, share.known, share.pools, hosts.get(name), pods.get(name, ())),
        )


def _name(pod: Pod, level: str, *, with_namespace: bool) -> str:
    template = pod.template
    if level == "pod":
        return pod.key if with_namespace else pod.name
    if level == "namespace":
        return template.namespace
    workload = f"{template.workload_kind.lower()}/{template.workload}"
    return f"{template.namespace}/{workload}" if with_namespace else workload


def _on_nodes(share: Share) -> PodUsages:
    """A pod on an unknown or excluded node counts in its namespace only."""
    return (
        share.pods if share.hosts is None else [each for each in share.pods if each.pod.node in share.pools]
    )


def _measure(name: str, shares: Sequence[Share], children: Sequence[Row], question: Question) -> Row:
    pods = [each for share in shares for each in _on_nodes(share)]
    sampled = all("pod_usage" in share.known for share in shares)
    utilization = rollup.usage(pods) if sampled else NOTHING
    requested, limit = rollup.requests(pods), rollup.limits(pods)
    if any(share.hosts is None for share in shares):
        return Row(name, utilization, requested, _nonzero(limit), children=children)
    hosts = [host for share in shares for host in share.hosts or ()]
    # Whatever is shown of their pods, all of them count against the nodes.
    whole = sum_nodes(hosts)
    free: Amounts = unpromised(
        whole.allocatable, whole.requests, whole.limits if question.limits_count else NOTHING
    )
    if all(host.figures.free for host in hosts):
        zeros = dict.fromkeys(whole.allocatable, 0)
        requested, limit = {**zeros, **requested}, {**zeros, **limit}
    else:  # a pod could not be read, and may ask for anything
        requested, limit, free = _nonzero(requested), _nonzero(limit), NOTHING
    each_cluster = [sum_nodes(share.hosts or ()) for share in shares] if len(shares) > 1 else [whole]
    reclaimable = [figures.reclaimable for figures in each_cluster if figures.allocatable]
    return Row(
        name,
        utilization,
        requested,
        limit,
        whole.allocatable,
        free,
        whole.schedulable,
        total(reclaimable) if all(len(each) == len(SAMPLED) for each in reclaimable) else NOTHING,
        children,
    )


def _nonzero(amounts: Amounts) -> Amounts:
    return {resource: amount for resource, amount in amounts.items() if amount}


def lines(root: Row, levels: Sequence[str], question: Question) -> Iterator[Line]:
    """Each resource's tree, from the top down."""
    wanted = [text.lower() for text in question.resources] or [""]
    for resource in sorted({*root.allocatable, *root.requested, *root.limit}):
        if any(text in resource.lower() for text in wanted):
            # A row for each pod, to say that it is one pod, would be noise.
            depth = levels.index("pod") if resource == PODS and "pod" in levels else len(levels)
            yield from _resource_lines(root, resource, depth, question)


def _resource_lines(root: Row, resource: str, depth: int, question: Question) -> Iterator[Line]:
    def field(column: str) -> str:
        return "requested" if resource == PODS and column == "limit" else column

    fields = [field(column) for column in question.columns]

    def shown(rows: Sequence[Row]) -> list[tuple[Row, list[int | None]]]:
        measured = [(row, [getattr(row, name).get(resource) for name in fields]) for row in rows]
        kept = [each for each in measured if question.show_zero or any(each[1])]
        for column, descends in reversed(question.order):
            if column == "name":
                kept.sort(key=lambda each: each[0].name, reverse=descends)
            else:
                index, sign = question.columns.index(column), -1 if descends else 1
                kept.sort(key=lambda each: (each[1][index] is None, sign * (each[1][index] or 0)))
        return kept

    def below(row: Row, path: tuple[str, ...], trunk: str) -> Iterator[Line]:
        children = shown(row.children)
        for number, (child, amounts) in enumerate(children, start=1):
            last = number == len(children)
            yield Line((*path, child.name), trunk + ("└─ " if last else "├─ "), amounts)
            if child.children and len(path) < depth:
                yield from below(child, (*path, child.name), trunk + ("   " if last else "│  "))

    for _, amounts in shown([root]):
        yield Line((resource,), "", amounts)
        if depth:
            yield from below(root, (resource,), "")
