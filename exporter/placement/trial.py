"""One way in which the scheduler might place some pods, one at a time."""

from collections.abc import Sequence
from random import Random

from msgspec import Struct

from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.node_sets import NodeSet
from exporter.placement.scoring import Order, Scorer, Style


class Batch(Struct, frozen=True, eq=False, gc=False):
    """Like pods that want nodes."""

    group: Group
    count: int
    nodes: NodeSet
    """Those that it may use."""
    is_rival: bool = False
    """It takes room, but whether it finds any is no part of the question."""


class Trial(Struct, frozen=True):
    homes: dict[Batch, list[int]]
    left: dict[Batch, int]
    """The pods that found no node. Rivals are not among them."""

    @property
    def unplaced(self) -> int:
        return sum(self.left.values())


def run(cluster: Cluster, batches: Sequence[Batch], style: Style, rng: Random) -> Trial:
    """The pods stay where it put them."""
    scorer = Scorer(cluster, style, rng)
    placers = [Placer(cluster, batch, scorer) for batch in _ordered(cluster, batches, style.order, rng)]
    queue, mixed = placers[::-1], style.order == "mixed"
    while queue:
        waiting, has_moved = [], False
        while queue:
            if mixed:
                turn = int(rng.random() * len(queue))
                queue[turn], queue[-1] = queue[-1], queue[turn]
            placer = queue[-1]
            if not placer.place():
                waiting.append(queue.pop())
                continue
            has_moved = True
            if len(placer.homes) == placer.batch.count:
                queue.pop()
        # The scheduler tries again when a pod arrives that an affinity or a spread was waiting for.
        queue = [each for each in reversed(waiting) if has_moved and each.batch.group.waits_for]
    left = {each.batch: each.batch.count - len(each.homes) for each in placers if not each.batch.is_rival}
    return Trial({each.batch: each.homes for each in placers}, {b: n for b, n in left.items() if n})


def replay(cluster: Cluster, trial: Trial) -> None:
    for batch, homes in trial.homes.items():
        for node in homes:
            cluster.add(batch.group, node)


def _ordered(cluster: Cluster, batches: Sequence[Batch], order: Order, rng: Random) -> Sequence[Batch]:
    if order in ("shuffled", "mixed"):
        return rng.sample(batches, len(batches))
    return sorted(batches, key=lambda batch: ease(cluster, batch), reverse=order == "easy first")


def ease(cluster: Cluster, batch: Batch) -> tuple[int, int]:
    """A pod is the easier to place, the more nodes would take it and the smaller it is."""
    choice = cluster.feasible(batch.group, batch.nodes).bit_count()
    return choice, -cluster.room.weight(0, batch.group.replica.requests) if choice else 0


class Placer:
    __slots__ = ("_cluster", "_open", "_scorer", "_used", "batch", "homes")

    def __init__(self, cluster: Cluster, batch: Batch, scorer: Scorer) -> None:
        self.batch = batch
        self.homes: list[int] = []
        self._cluster, self._scorer = cluster, scorer
        self._open, self._used = batch.nodes, 0

    def place(self) -> bool:
        """Adds one more pod of the batch to the cluster, if any node takes it."""
        cluster, group = self._cluster, self.batch.group
        while feasible := cluster.feasible(group, self._open):
            node = self._scorer.choose(group, feasible, self._used)
            if cluster.has_room(group, node):
                cluster.add(group, node)
                self.homes.append(node)
                self._scorer.note(group, node)
                # Once every feasible node has had one, another round begins.
                self._used = (self._used if feasible & ~self._used else 0) | 1 << node
                return True
            self._open ^= 1 << node
        return False
