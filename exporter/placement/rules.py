"""Ties groups together by affinity, anti-affinity, spread and host ports. Like rules share one count."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from exporter.kube.kinds.table import NAMESPACES
from exporter.model.grouping import group as grouped
from exporter.model.scheduling import HostPort, PodTerm, Scheduling, Spread
from exporter.model.selectors import Labels, Requirement, Selector, matches
from exporter.placement.domains import DomainCounts, SpreadRule
from exporter.placement.group import Group
from exporter.placement.label_index import LabelIndex
from exporter.placement.lookup import Findings, Lookup
from exporter.placement.node_sets import NodeSet
from exporter.placement.nodes import Nodes
from exporter.placement.replica import EACH_NODE

MOST_MATCHES = 2_000_000
"""Of a selector against a group. A cluster of 150,000 pods needs some thousands."""

_NAME = "kubernetes.io/metadata.name"

_Match = tuple[frozenset[str], Selector | None]
"""The namespaces that a term looks in, and what it looks for."""


class _TooManyError(Exception):
    pass


def label_keys(scheduling: Scheduling) -> Iterator[str]:
    """The only labels of pods that its rules can tell apart."""
    for term in (*scheduling.affinity, *scheduling.anti_affinity):
        yield from (*(each.key for each in term.selector or ()), *term.match_keys, *term.mismatch_keys)
    for spread in scheduling.spread:
        yield from (*(each.key for each in spread.selector or ()), *spread.match_keys)


def link(groups: Sequence[Group], nodes: Nodes, lookup: Lookup) -> None:
    with contextlib.suppress(_TooManyError):
        _link(_Linker(groups, nodes, lookup), groups)
        return
    # A rule that is left out only lets more pods be placed, so a refusal still holds.
    for group in groups:
        group.doubts += (f"the rules between pods need more than the limit of {MOST_MATCHES:,} matches",)


def _link(linker: "_Linker", groups: Sequence[Group]) -> None:
    for group in groups:
        scheduling = group.replica.scheduling
        for term in scheduling.anti_affinity:
            linker.keep_apart(group, term)
        if scheduling.affinity:
            linker.keep_together(group, scheduling.affinity)
        if scheduling.spread:
            linker.spread(group, scheduling.spread)
        for each in group.replica.exclusives:
            group.avoids[linker.counts(each, each.topology_key, member=group)] = each.reason
    linker.share_ports([(group, port) for group in groups for port in group.replica.scheduling.host_ports])


class _Linker:
    def __init__(self, groups: Sequence[Group], nodes: Nodes, lookup: Lookup) -> None:
        findings, is_assumed = Findings(), NAMESPACES.source in lookup.snapshot.assumed
        self._nodes, self._namespaces = nodes, lookup.all_of(NAMESPACES, "", findings)
        self._unread = "the file has no namespaces" if is_assumed else "".join(findings.doubts)
        self._index = LabelIndex(groups, lambda g: g.replica.namespace, lambda g: g.replica.labels)
        self._counts: dict[object, DomainCounts] = {}
        self._matches: dict[_Match, list[Group]] = {}
        self._selections: dict[Selector, frozenset[str]] = {}

    def counts(
        self,
        identity: object,
        key: str,
        founders: Iterable[Group] = (),
        member: Group | None = None,
        counted: NodeSet = ~0,
    ) -> DomainCounts:
        """`founders` are all who count in it, and are looked at only once. Or each comes as a `member`."""
        if (counts := self._counts.get((identity, key))) is None:
            counts = self._counts[identity, key] = DomainCounts(self._nodes.topology(key), counted)
            for founder in founders:
                founder.counts_in.append(counts)
        if member and counts not in member.counts_in:
            member.counts_in.append(counts)
        return counts

    def keep_apart(self, group: Group, term: PodTerm) -> None:
        match, key = self._match(group, term, if_unknown=False), term.topology_key
        others = self._matching(match)
        group.avoids[self.counts((match,), key, others)] = "pod anti-affinity"
        is_new = (("holders", match), key) not in self._counts
        holders = self.counts(("holders", match), key, member=group)
        for other in others if is_new else ():
            other.avoids[holders] = "another pod's anti-affinity"
        if self._is_unknown(term):
            for other in (group, *self._matching(self._match(group, term, if_unknown=True))):
                self._doubt(other)

    def keep_together(self, group: Group, terms: Sequence[PodTerm]) -> None:
        """One pod must match all of the terms."""
        each_match = tuple(self._match(group, term, if_unknown=True) for term in terms)
        for key in dict.fromkeys(term.topology_key for term in terms):
            group.needs += (self.counts(each_match, key, self._matching_all(each_match)),)
        if any(map(self._is_unknown, terms)):
            self._doubt(group)

    def spread(self, group: Group, constraints: Sequence[Spread]) -> None:
        replica, nodes = group.replica, self._nodes
        with_every_key = nodes.labelled(tuple(Requirement(c.topology_key, "Exists") for c in constraints))
        for each in constraints:
            eligible = with_every_key
            if each.honors_affinity:
                eligible &= nodes.chosen_by(replica.scheduling)
            if each.honors_taints:
                eligible &= nodes.tolerated(replica.tolerations + replica.possible_tolerations)
            # Here, unlike anywhere else, an empty selector counts no pod.
            selector = _with_own(each.selector, replica.labels, each.match_keys) or None
            match = frozenset([replica.namespace]), selector
            staying = (other for other in self._matching(match) if not other.replica.terminating)
            counts = self.counts((match, eligible), each.topology_key, staying, counted=eligible)
            slack = each.max_skew - (counts in group.counts_in)
            group.spreads += (SpreadRule(counts, slack, each.min_domains),)

    def share_ports(self, wishes: Sequence[tuple[Group, HostPort]]) -> None:
        for rivals in grouped(wishes, lambda wish: (wish[1].port, wish[1].protocol)).values():
            holders = {port: self.counts(port, EACH_NODE, member=group) for group, port in rivals}
            for group, port in rivals:
                for held, counts in holders.items():
                    if held.address == port.address or not (held.address and port.address):
                        group.avoids[counts] = f"host port {port.port}"

    def _match(self, group: Group, term: PodTerm, *, if_unknown: bool) -> _Match:
        """`if_unknown` is whether a namespace is looked in if its labels were not read."""
        namespaces = frozenset(term.namespaces)
        if self._is_unknown(term):
            namespaces |= self._selected(()) if if_unknown else frozenset()
        elif term.namespace_selector is not None:
            namespaces |= self._selected(term.namespace_selector)
        elif not namespaces:
            namespaces = frozenset([group.replica.namespace])
        return namespaces, _with_own(term.selector, group.replica.labels, term.match_keys, term.mismatch_keys)

    def _is_unknown(self, term: PodTerm) -> bool:
        return bool(self._unread) and any(each.key != _NAME for each in term.namespace_selector or ())

    def _doubt(self, group: Group) -> None:
        doubt = f"a rule between pods selects namespaces by label, and {self._unread}"
        group.doubts += () if doubt in group.doubts else (doubt,)

    def _selected(self, selector: Selector) -> frozenset[str]:
        if selector not in self._selections:
            self._selections[selector] = frozenset(
                name
                for name in self._index.by_namespace
                if name and matches(selector, {**self._namespaces.get(name, {}), _NAME: name})
            )
        return self._selections[selector]

    def _matching(self, match: _Match) -> list[Group]:
        namespaces, selector = match
        if selector is None:
            return []
        if self._index.tried > MOST_MATCHES:
            raise _TooManyError
        if match not in self._matches:
            self._matches[match] = [
                g for name in sorted(namespaces) for g in self._index.matching(name, selector)
            ]
        return self._matches[match]

    def _matching_all(self, each_match: Sequence[_Match]) -> Iterator[Group]:
        first, *rest = map(self._matching, each_match)
        for each in set(first).intersection(*rest):
            each.is_sought = True
            yield each


def _with_own(
    selector: Selector | None, labels: Labels, same: Sequence[str], other: Sequence[str] = ()
) -> Selector | None:
    """`matchLabelKeys` and `mismatchLabelKeys`. It does no harm if the API server has merged them already."""
    if selector is None or not (same or other):
        return selector
    return (
        *selector,
        *(Requirement(key, "In", (labels[key],)) for key in same if key in labels),
        *(Requirement(key, "NotIn", (labels[key],)) for key in other if key in labels),
    )
