"""Which nodes could go together.

Packing the pods tightly finds the most that could go. The scheduler does not pack, so nodes are then given
back until it places every pod in each trial.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from random import Random

from msgspec import Struct

from exporter.model.quantity import SAMPLED, Amounts
from exporter.model.records import Pod
from exporter.placement import bounds, words
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.holds import Hold, Holds
from exporter.placement.node_sets import members, set_of
from exporter.placement.outage import Displaced
from exporter.placement.residents import comes_back
from exporter.placement.scoring import TIGHT
from exporter.placement.trial import Batch, Trial, run
from exporter.placement.verdict import Effort, trials

_MOST_SECOND_TRIES = 10


class NodeFate(Struct, frozen=True):
    name: str
    pool: str
    allocatable: Amounts
    held_by: str
    """Empty if it can go."""
    is_unknown: bool = False
    """It might be removable, had we read more."""
    moves: Sequence[tuple[str, str]] = ()
    """Each pod, and a node to which the scheduler might send it."""
    hourly_price: int | None = None
    """As `capacity.cost` has it."""


class Consolidation(Struct, frozen=True):
    nodes: list[NodeFate]
    """Those that can go come first."""
    strained_budgets: list[str] = []
    """The disruption budgets that let the pods go only a few at a time."""
    outgrown: list[str] = []
    """The pods that, with new requests, may find no node even if all stay."""

    @property
    def removable(self) -> list[NodeFate]:
        return [each for each in self.nodes if not each.held_by]

    def removable_by_pool(self, still_there: Container[str]) -> dict[str, int]:
        """Without the pools that have a node whose fate is unknown."""
        known = {each.pool for each in self.nodes} - {each.pool for each in self.nodes if each.is_unknown}
        counts = Counter(each.pool for each in self.removable if each.name in still_there)
        return {pool: counts[pool] for pool in known}


def consolidate(cluster: Cluster, prices: Mapping[str, int], effort: Effort) -> Consolidation:
    """A cluster with new requests is used up by this. Any other is left as it was."""
    with cluster.attempt():
        search = _Search(cluster, effort)
        trial, pods = search.settle(search.pack())
    by_number, moves = cluster.nodes.by_number, defaultdict(list)
    for batch, homes in trial.homes.items():
        for pod, home in zip(pods[batch], homes, strict=False):
            moves[pod.node].append((pod.key, by_number[home].name))

    def fate(number: int) -> NodeFate:
        node, hold = by_number[number], search.held.get(number, Hold(""))
        size = {resource: node.allocatable.get(resource, 0) for resource in SAMPLED}
        pool, price = cluster.pool_of[node.name], prices.get(node.name)
        return NodeFate(node.name, pool, size, hold.reason, hold.is_unknown, sorted(moves[node.name]), price)

    fates = sorted(map(fate, search.nodes), key=lambda each: (bool(each.held_by), each.pool, each.name))
    strained = search.holds.strained_budgets(pod for each in pods.values() for pod in each)
    return Consolidation(fates, strained, search.outgrown)


class _Search:
    def __init__(self, cluster: Cluster, effort: Effort) -> None:
        self._cluster, self._effort, self.holds = cluster, effort, Holds(cluster)
        by_number, emptiness = cluster.nodes.by_number, cluster.room.emptiness.amounts
        self.nodes = sorted(
            members(cluster.present & ~cluster.excluded),
            key=lambda node: (by_number[node].state == "ready", -emptiness[node], node),
        )
        """In the order in which they are tried: those that take no pods, and then the emptiest."""
        self.held = {node: hold for node in self.nodes if (hold := self.holds.of(node))}
        self._crowded_out = self._make_room() if cluster.is_resized else {}
        self.outgrown = self._set_aside()

    def pack(self) -> list[int]:
        cluster, rng = self._cluster, Random(0)  # noqa: S311 - it only breaks ties
        guests: dict[int, list[tuple[Pod, Group]]] = defaultdict(list)
        going: list[int] = []

        def move(pods: Mapping[Batch, Sequence[Pod]]) -> Hold | None:
            trial = run(cluster, list(pods), TIGHT, rng)
            for batch in trial.left:
                return Hold(
                    f"pod {pods[batch][0].key} finds no other node: {words.blockers(cluster, batch.group)}"
                )
            for batch, homes in trial.homes.items():
                for pod, home in zip(pods[batch], homes, strict=True):
                    guests[home].append((pod, batch.group))
            return None

        with cluster.attempt():
            move(self._crowded_out)
            for node in [node for node in self.nodes if node not in self.held]:
                self._effort.rest()
                hold = self.holds.of_size(node, ~cluster.present)
                with cluster.attempt() as attempt:
                    if not hold:
                        cluster.lose(1 << node)
                        for _, group in guests[node]:
                            cluster.uncount(group, node)
                        more = {Batch(group, 1, group.allowed): [pod] for pod, group in guests[node]}
                        hold = move({**Displaced(cluster, [node]).pods, **more})
                    attempt.is_kept = not hold
                if hold:
                    self.held[node] = hold
                else:
                    going.append(node)
        return going

    def settle(self, going: list[int]) -> tuple[Trial, Mapping[Batch, Sequence[Pod]]]:
        """Holds as many of the nodes as it takes, and says where the pods of the rest might go."""
        given_back: list[int] = []
        caution = 1  # it triples with each failure, so that a large cluster settles in few rounds
        while (found := self._try(going))[0].left and going:
            back = self._give_back(going, *found, caution)
            going, caution = [node for node in going if node not in back], caution * 3
            given_back += back
            self.held |= back
        # One may have been given back for what another would have mended.
        tries = self._effort.pods // 10 // max(1, sum(batch.count for batch in found[1]))
        for node in sorted(given_back, key=self.nodes.index)[: min(tries, _MOST_SECOND_TRIES)]:
            if not (again := self._try([*going, node]))[0].left:
                going, found = [*going, node], again
                del self.held[node]
        return found

    def _try(self, going: Sequence[int]) -> tuple[Trial, Mapping[Batch, Sequence[Pod]]]:
        """The first trial that leaves a pod without a node, or else the last."""
        cluster, pods = self._cluster, {**Displaced(self._cluster, going).pods, **self._crowded_out}
        batches = list(pods)
        with cluster.attempt():
            cluster.lose(set_of(going))
            is_proven = bounds.all_are_placed(cluster, batches)
            for trial in trials(cluster, batches, self._effort):
                if is_proven or trial.left:
                    break
        return trial, pods

    def _give_back(
        self, going: Sequence[int], trial: Trial, pods: Mapping[Batch, Sequence[Pod]], caution: int
    ) -> dict[int, Hold]:
        """Nodes of the pods that were left, until each pool gets back `caution` times what those request."""
        cluster, rank = self._cluster, {node: place for place, node in enumerate(going)}
        credit: dict[str, Counter[str]] = defaultdict(Counter)
        back: dict[int, Hold] = {}
        for batch, count in trial.left.items():
            origins = {cluster.nodes.number_of[pod.node]: pod for pod in pods[batch]}
            requests = batch.group.replica.requests
            for node in sorted(origins.keys() & rank.keys(), key=rank.__getitem__)[-count:] or going[-1:]:
                its_node = cluster.nodes.by_number[node]
                left = credit[cluster.pool_of[its_node.name]]
                if node not in back and any(left[r] < amount for r, amount in requests.items()):
                    pod = origins.get(node, pods[batch][0])
                    back[node] = Hold(
                        f"pod {pod.key} would find another node only if the scheduler chose well"
                    )
                    left.update(its_node.allocatable)
                left.subtract({r: amount * caution for r, amount in requests.items()})
        return back

    def _set_aside(self) -> list[str]:
        """The pods that are crowded out and find no other node. Each holds every node that it may use."""
        keys = []
        while self._crowded_out and (left := self._try([])[0].left):
            for batch in left:
                keys.append(key := self._crowded_out.pop(batch)[0].key)
                hold = Hold(f"with the new requests, pod {key} lacks room even if every node stays")
                self.held = dict.fromkeys(members(batch.nodes & self._cluster.present), hold) | self.held
        return sorted(keys)

    def _make_room(self) -> dict[Batch, list[Pod]]:
        """Takes pods off each node that new requests have overfilled, the largest first."""
        cluster, found = self._cluster, {}
        levels = [cluster.room.free[resource] for resource in SAMPLED if resource in cluster.room.free]
        for node in self.nodes:
            residents = cluster.residents[node]
            for pod, group in sorted(
                residents, key=lambda e: -cluster.room.weight(node, e[1].replica.requests)
            ):
                if comes_back(pod) and any(each.amounts[node] < 0 for each in levels):
                    cluster.remove(group, node)
                    residents.remove((pod, group))
                    found[Batch(group, 1, group.allowed)] = [pod]
        return found
