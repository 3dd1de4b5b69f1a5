"""One cluster's nodes and pods, split level by level and measured."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter

from msgspec import Struct

from exporter.capacity import allocation
from exporter.capacity.allocation import Columns
from exporter.capacity.assessment import Assessment
from exporter.capacity.ceilings import ceilings
from exporter.capacity.figures import PodUsages
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.workloads import label_of, workload_key
from exporter.model.grouping import group
from exporter.model.records import Pod

NO_NAME = "__"


class Branch(Struct, frozen=True, gc=False):
    name: str
    columns: Columns
    children: Sequence["Branch"] = ()

    def resources(self) -> set[str]:
        """All that it or a branch below has or asks for."""
        found, branches = set[str](), [self]
        for branch in branches:  # which grows meanwhile
            branches += branch.children
            for name in ("allocatable", "requested", "limit", "ceiling"):
                found.update(branch.columns.get(name, ()))
        return found


class Tree(Struct, frozen=True, dict=True):
    cluster: str
    assessment: Assessment
    levels: Sequence[str]
    columns: Sequence[str]
    nodes: Mapping[str, NodeInfo]
    """Those that were chosen, by name."""

    def grow(self, name: str, nodes: Sequence[NodeInfo] | None, pods: PodUsages, depth: int = 0) -> Branch:
        """`nodes` is None for a row that is not made of nodes."""
        counted = pods if nodes is None else [each for each in pods if each.pod.node in self.nodes]
        is_sampled = "pod_usage" in self.assessment.snapshot.known
        columns = allocation.of_pods(counted, self.columns, is_sampled=is_sampled)
        parts = self._split(depth, nodes, pods) if depth < len(self.levels) else ()
        children = [self.grow(*part, depth + 1) for part in parts]
        if nodes is None:
            return Branch(name, columns, children or ())
        is_all = depth == self.levels[:depth].count("cluster") and len(nodes) == len(self.assessment.nodes)
        shared = self.assessment.shared_devices if is_all else None
        columns = allocation.with_nodes(columns, nodes, shared)
        if "ceiling" not in self.columns:
            return Branch(name, columns, children or ())
        limits = self.assessment.once(ceilings)
        sizes = Counter(each.pool for each in nodes)
        empty = limits.pools.keys() - self._pool_sizes.keys() if is_all else ()
        if self.levels[depth : depth + 1] == ["pool"]:
            bare = allocation.with_nodes(allocation.of_pods((), (), is_sampled=False), ())
            children += [
                Branch(n, bare | allocation.of_pools([limits.pools[n]], columns["allocatable"]))
                for n in empty
            ]
        # Only whole pools have a ceiling.
        is_known = not is_all or limits.is_whole
        if (
            is_known
            and all(size == self._pool_sizes[pool] for pool, size in sizes.items())
            and "node" not in self.levels[:depth]
        ):
            columns |= allocation.of_pools(
                [limits.pools[n] for n in (*sizes, *empty)], columns["allocatable"], shared
            )
        return Branch(name, columns, children or ())

    @cached_property
    def _pool_sizes(self) -> dict[str, int]:
        return {pool.name: len(pool.nodes) for pool in self.assessment.pools}

    def _split(
        self, depth: int, nodes: Sequence[NodeInfo] | None, pods: PodUsages
    ) -> Iterator[tuple[str, Sequence[NodeInfo] | None, PodUsages]]:
        level = self.levels[depth]
        if level == "cluster":
            yield self.cluster, nodes, pods
        elif level == "container":
            for name, parts in group(
                (c for each in pods for c in allocation.by_container(each)), itemgetter(0)
            ).items():
                yield name, None, [part for _, part in parts]
        elif name_of := self._of_nodes(level):

            def place(node: str) -> str:
                return (
                    name_of(self.nodes[node]) if node in self.nodes else node if level == "node" else NO_NAME
                )

            by_place = group(pods, lambda each: place(each.pod.node))
            if nodes is None:
                yield from ((name, None, members) for name, members in by_place.items())
            else:  # where a pod on an unknown or excluded node has no row
                yield from (
                    (name, some, by_place.get(name, ())) for name, some in group(nodes, name_of).items()
                )
        else:
            has_namespace = not {"namespace", "workload", "pod"}.isdisjoint(self.levels[:depth])
            by_name = group(pods, lambda each: self._pod_level(each.pod, level, has_namespace=has_namespace))
            yield from ((name, None, members) for name, members in by_name.items())

    def _of_nodes(self, level: str) -> Callable[[NodeInfo], str] | None:
        """None for a level that is of pods."""
        key = level.removeprefix("label:")
        if key != level and any(key in each.node.labels for each in self.nodes.values()):
            return lambda each: each.node.labels.get(key) or NO_NAME
        return _NODE_LEVELS.get(level)

    def _pod_level(self, pod: Pod, level: str, *, has_namespace: bool) -> str:
        """A pod or workload is never summed with its namesake in another namespace."""
        if level == "pod":
            return pod.name if has_namespace else pod.key
        if level == "namespace":
            return pod.template.namespace
        if level == "workload":
            key = workload_key(pod.template, self.assessment.settings)
            return f"{'' if has_namespace else key.namespace + '/'}{key.kind.lower()}/{key.name}"
        return label_of(pod, level.removeprefix("label:"), self.assessment.snapshot) or NO_NAME


_NODE_LEVELS: dict[str, Callable[[NodeInfo], str]] = {
    "pool": lambda each: each.pool,
    "zone": lambda each: each.node.zone or NO_NAME,
    "node": lambda each: each.node.name,
}
