"""A cluster on paper: pods and nodes can be added to it and taken from it, and that can be undone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from exporter.capacity.assessment import Assessment
from exporter.capacity.ceilings import ceilings
from exporter.kube.kinds.table import NODES
from exporter.model.quantity import DRA, Amounts, total
from exporter.model.records import Pod
from exporter.placement import devices, rules
from exporter.placement.devices import DeviceClaims
from exporter.placement.domains import DomainCounts
from exporter.placement.group import Group
from exporter.placement.lookup import Lookup
from exporter.placement.node_sets import Levels, NodeSet, members, set_of
from exporter.placement.nodes import Nodes, Refusal
from exporter.placement.replica import Replica
from exporter.placement.residents import Residents
from exporter.placement.resizing import NewRequests
from exporter.placement.room import Room
from exporter.placement.spares import spares_of

Resident = tuple[Pod, Group]


class Attempt:
    def __init__(self, present: NodeSet) -> None:
        self.is_kept = False
        self.present = present
        self.saved: dict[Levels | DomainCounts, Any] = {}
        self.added: set[Group] = set()


class Cluster:
    def __init__(
        self,
        assessment: Assessment,
        claims: DeviceClaims | None = None,
        newcomers: Sequence[Replica] = (),
        resized: Sequence[NewRequests] = (),
    ) -> None:
        """`newcomers` are all the pods that may be added, apart from those that it has."""
        snapshot = assessment.snapshot
        self.lookup = claims.lookup if claims else Lookup(snapshot)
        found = assessment.once(ceilings)
        self.ceilings, self.knows_every_pool = found.pools, found.is_whole
        self.node_groups = {
            each.group: [info.node.name for info in each.nodes]
            for each in found.node_groups.matches
            if each.nodes
        }
        self.pool_of = {each.node.name: each.pool for each in assessment.nodes}
        self.spares = spares_of(sorted(assessment.nodes, key=lambda each: each.node.name))
        real = sorted(snapshot.nodes, key=lambda node: node.name)
        self.nodes = Nodes(real, [(each.node, each.count) for each in self.spares])
        self.present = self.nodes.real
        self.excluded = self.named(node.name for node in assessment.excluded)
        self.unreadable = self.named(each.node for each in snapshot.unreadable)
        """The nodes with an unreadable pod."""
        self.missing_nodes = self.lookup.unread(NODES)
        self.is_resized = bool(resized)
        self._attempts = [Attempt(self.present)]

        claims = claims or DeviceClaims(self.lookup, assessment)
        self.groups = {replica: Group(replica) for replica in newcomers}
        self.residents: list[list[Resident]] = [[] for _ in real]
        self.unbound: list[Resident] = []
        self.replicas_of: dict[str, list[int]] = {}
        """By `spread_with`, the node of each."""
        self.successors: dict[str, Group] = {}
        """By the key of each terminating pod."""
        self._settle(Residents(self.lookup, claims, newcomers, resized))

        self.devices = devices.by_node(assessment.devices.published.values())
        free = self._free(devices.by_node(assessment.devices.free or ()))
        self.room = Room(self.nodes.by_number, free, (replica.requests for replica in self.groups))
        self._link(claims)

    def named(self, names: Iterable[str]) -> NodeSet:
        return set_of(self.nodes.number_of[name] for name in names if name in self.nodes.number_of)

    def feasible(self, group: Group, among: NodeSet) -> NodeSet:
        """Every node that would take the pod, and now and then one more: ask `has_room` of the one chosen."""
        nodes = among & self.present
        for levels, amount in group.takes:
            nodes &= levels.perhaps(amount)
        return group.within_rules(nodes, self.present) if nodes and group.has_rules else nodes

    def has_room(self, group: Group, node: int) -> bool:
        for levels, amount in group.takes:  # noqa: SIM110 - a generator takes twice as long, for each pod
            if levels.amounts[node] < amount:
                return False
        return True

    def refusals(self, group: Group) -> list[Refusal]:
        """Each node that is there, under the first filter that rules it out."""
        requests = group.replica.requests
        each_filter = (
            *self.nodes.refusals(group.replica),
            ("excluded", self.excluded),
            ("unreadable pod", self.unreadable),
            *group.refusals(self.present),
            *((resource, ~self.room.free[resource].exactly(n)) for resource, n in requests.items()),
        )
        found, left = [], self.present
        for reason, nodes in each_filter:
            found += [(reason, nodes & left)] if nodes & left else []
            left &= ~nodes
        return found

    @contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """Whatever changes inside is undone, unless the attempt is kept."""
        self._attempts.append(attempt := Attempt(self.present))
        try:
            yield attempt
        finally:
            self._attempts.pop()
            if attempt.is_kept:
                self._attempts[-1].saved = attempt.saved | self._attempts[-1].saved
            else:
                self.present = attempt.present
                for part, saved in attempt.saved.items():
                    part.restore(saved)

    def add(self, group: Group, node: int) -> None:
        if group not in self._attempts[-1].added:
            self._attempts[-1].added.add(group)
            self.save(self.room.emptiness, *(levels for levels, _ in group.takes), *group.counts_in)
        for levels, amount in group.takes:
            levels.change(node, -amount)
        self.room.emptiness.change(node, -self.room.weight(node, group.replica.requests))
        for counts in group.counts_in:
            counts.add(node)

    def remove(self, group: Group, node: int) -> None:
        self.give(node, group.replica.requests)
        self.uncount(group, node)

    def give(self, node: int, amounts: Amounts) -> None:
        changes = [(self.room.free[r], n) for r, n in amounts.items() if r in self.room.offered]
        for levels, amount in (*changes, (self.room.emptiness, self.room.weight(node, amounts))):
            self.save(levels)
            levels.change(node, amount)

    def lose(self, nodes: NodeSet) -> None:
        """With their residents. `residents` goes on naming those."""
        self.present &= ~nodes
        for node in members(nodes):
            for _, group in self.residents[node]:
                if group.counts_in:
                    self.uncount(group, node)

    def save(self, *parts: Levels | DomainCounts) -> None:
        saved = self._attempts[-1].saved
        for part in parts:
            if part not in saved:
                saved[part] = part.save()

    def uncount(self, group: Group, node: int) -> None:
        self.save(*group.counts_in)
        for counts in group.counts_in:
            counts.remove(node)

    def _settle(self, residents: Residents) -> None:
        def group_of(replica: Replica) -> Group:
            return self.groups.get(replica) or self.groups.setdefault(replica, Group(replica))

        for pod in sorted(self.lookup.snapshot.pods, key=lambda pod: pod.key):
            if (node := self.nodes.number_of.get(pod.node)) is not None:
                self.residents[node].append((pod, group_of(residents.replica_of(pod))))
                if pod.terminating:
                    self.successors[pod.key] = group_of(residents.successor_of(pod))
            elif not (pod.node or pod.terminating):
                self.unbound.append((pod, group_of(residents.replica_of(pod))))

    def _free(self, free_devices: Mapping[str, Amounts]) -> list[Amounts]:
        free: list[Amounts] = []
        for node, residents in zip(self.nodes.by_number, self.residents, strict=False):
            taken = total([group.replica.requests for _, group in residents])
            # Which devices are taken is known from the claims, with or without a pod.
            left = Counter(node.allocatable)
            left.subtract({r: amount for r, amount in taken.items() if not r.startswith(DRA)})
            no_devices = dict.fromkeys(self.devices.get(node.name, ()), 0)
            free.append({**left, **no_devices, **free_devices.get(node.name, {})})
        return free

    def _link(self, claims: DeviceClaims) -> None:
        nodes, unsure = self.nodes, self.excluded | self.unreadable
        shared = cache(lambda each: each)  # most groups use the same nodes, and many take the same amounts
        for replica, group in self.groups.items():
            possible = allowed = nodes.allowed(replica)
            if replica.possible_tolerations:
                possible = nodes.allowed(replica, *replica.possible_tolerations)
            group.allowed, group.possible = shared(allowed & ~unsure), shared(possible)
            group.preferred = tuple(nodes.preferred(replica))
            group.takes = shared(tuple([shared((self.room.free[r], n)) for r, n in replica.requests.items()]))
            group.doubts += claims.overlaps(replica.requests)
        rules.link(list(self.groups.values()), nodes, self.lookup)
        for node, residents in enumerate(self.residents):
            for _, group in residents:
                if owner := group.replica.spread_with:
                    self.replicas_of.setdefault(owner, []).append(node)
                for counts in group.counts_in:
                    counts.add(node)
