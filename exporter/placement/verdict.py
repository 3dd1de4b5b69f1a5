"""Whether some pods would all find nodes: by proof where there is one, and else by varied trials."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import Literal

from msgspec import Struct, structs

from exporter.placement import bounds
from exporter.placement.cluster import Cluster
from exporter.placement.node_sets import NodeSet, union
from exporter.placement.scoring import Order, Style
from exporter.placement.trial import Batch, Trial, run
from exporter.placement.words import some

Verdict = Literal["fits", "does not fit", "cannot tell"]
FITS: Verdict = "fits"
DOES_NOT_FIT: Verdict = "does not fit"
CANNOT_TELL: Verdict = "cannot tell"

CHOICES = "it depends on the order in which the pods come, and on the nodes that the scheduler picks"

_FEWEST_TRIALS, _MOST_TRIALS = 2, 100
_ORDERS: tuple[Order, ...] = ("easy first", "hard first", "shuffled", "shuffled", "mixed", "mixed")
_LEEWAYS, _ANY_NODE = (0, 1, 2, 4, 8), 1000


class Effort(Struct, frozen=True):
    pods: int = 20_000
    """About how many to place, over all the trials of one question."""
    rest: Callable[[], None] = lambda: None
    """Called between trials, so that a caller can pace the work or end it."""

    def trials(self, pods: int) -> int:
        return max(_FEWEST_TRIALS, min(_MOST_TRIALS, self.pods // max(1, pods)))

    def shared_by(self, questions: int) -> "Effort":
        return structs.replace(self, pods=self.pods // max(1, questions))


class Outcome(Struct, frozen=True):
    best: Trial
    worst: Trial
    most_left: dict[Batch, int]
    """For each batch, in any one trial."""
    trials: int = 0
    """0 if the outcome is proven."""
    doubts: tuple[str, ...] = ()
    """What is unknown, and may leave more pods without a node than `best` does."""
    unsure: int = 0
    """How many more."""

    @property
    def verdict(self) -> Verdict:
        return DOES_NOT_FIT if self.best.left else CANNOT_TELL if self.doubts else FITS


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=(FITS, CANNOT_TELL, DOES_NOT_FIT).index, default=FITS)


def judge(cluster: Cluster, batches: Sequence[Batch], effort: Effort) -> Outcome:
    """The cluster is left as it was. A proof that all are placed does not say where."""
    outcome = _try(cluster, batches, effort)
    doubts = [CHOICES] if outcome.worst.unplaced > outcome.best.unplaced else []
    if outcome.worst.left and (unknown := union(_unknown_nodes(cluster, batch) for batch in batches)):
        hopeful = {structs.replace(batch, nodes=batch.group.possible): batch for batch in batches}
        best = _try(cluster, list(hopeful), effort).best
        if best.unplaced < outcome.best.unplaced:
            homes = {hopeful[batch]: nodes for batch, nodes in best.homes.items()}
            best = Trial(homes, {hopeful[batch]: count for batch, count in best.left.items()})
            outcome = structs.replace(outcome, best=best)
            doubts += _about(cluster, unknown, batches)
    if outcome.best.left and cluster.missing_nodes:
        outcome = structs.replace(outcome, best=Trial({}, {}))
        doubts.append(cluster.missing_nodes)
    doubted = [batch for batch in batches if batch.group.doubts and not batch.is_rival]
    doubts += [doubt for batch in doubted for doubt in batch.group.doubts]
    most = outcome.worst.unplaced + sum(b.count - outcome.worst.left.get(b, 0) for b in doubted)
    return structs.replace(outcome, doubts=tuple(dict.fromkeys(doubts)), unsure=most - outcome.best.unplaced)


def trials(cluster: Cluster, batches: Sequence[Batch], effort: Effort) -> Iterator[Trial]:
    """As the default scheduler might go about it, the least favourable first."""
    rng = _rng()
    for style in islice(_styles(rng), effort.trials(sum(batch.count for batch in batches))):
        yield _trial(cluster, batches, style, rng, effort)


def _try(cluster: Cluster, batches: Sequence[Batch], effort: Effort) -> Outcome:
    stuck = {batch: batch.count for batch in bounds.hopeless(cluster, batches)}
    rest = [batch for batch in batches if batch not in stuck]
    stuck = {batch: count for batch, count in stuck.items() if not batch.is_rival}
    is_proven = True
    if bounds.all_are_placed(cluster, rest):
        tried = [Trial({}, {})]
    elif len(rest) == 1 and bounds.is_determined(rest[0].group):
        tried = [next(trials(cluster, rest, effort))]
    else:
        tried, is_proven = list(trials(cluster, rest, effort)), False
        if all(each.left for each in tried):
            tried.append(_best_packing(cluster, rest, effort, len(tried) // 2))
    most_left = dict(stuck)
    for each in tried:
        most_left |= {batch: max(count, most_left.get(batch, 0)) for batch, count in each.left.items()}
    best, worst = (pick(tried, key=lambda each: each.unplaced) for pick in (min, max))
    return Outcome(
        Trial(best.homes, stuck | best.left),
        Trial(worst.homes, stuck | worst.left),
        most_left,
        0 if is_proven or stuck else len(tried),
    )


def _best_packing(cluster: Cluster, batches: Sequence[Batch], effort: Effort, count: int) -> Trial:
    """Looks for a way, likely or not, to place more."""
    rng, found = _rng(), []
    for number in range(count):
        order = rng.choice(_ORDERS[1:]) if number > 1 else "hard first"
        style = Style(order, _ANY_NODE, number % 2 == 1, follows_preferences=False, packs=number % 3 < 2)
        found.append(_trial(cluster, batches, style, rng, effort))
        if not found[-1].left:
            break
    return min(found, key=lambda each: each.unplaced)


def _styles(rng: Random) -> Iterator[Style]:
    yield Style("easy first")
    yield Style("mixed", leeway=1)
    yield Style("hard first", spreads_replicas=False)
    while True:
        yield Style(rng.choice(_ORDERS), rng.choice(_LEEWAYS), rng.random() < 0.5, rng.random() < 0.75)


def _trial(cluster: Cluster, batches: Sequence[Batch], style: Style, rng: Random, effort: Effort) -> Trial:
    effort.rest()
    with cluster.attempt():
        return run(cluster, batches, style, rng)


def _rng() -> Random:
    return Random(0)  # noqa: S311 - the same question must get the same answer


def _unknown_nodes(cluster: Cluster, batch: Batch) -> NodeSet:
    return batch.group.possible & ~batch.nodes & cluster.present


def _about(cluster: Cluster, unknown: NodeSet, batches: Sequence[Batch]) -> Iterator[str]:
    if nodes := unknown & cluster.excluded:
        yield f"the pods could go to {some(cluster.nodes.names(nodes))}, which kubecap leaves out"
    if nodes := unknown & cluster.unreadable:
        yield f"the room on {some(cluster.nodes.names(nodes))} is unknown, because of an unreadable pod"
    if unknown & ~(cluster.excluded | cluster.unreadable):
        keys = sorted({t.key for batch in batches for t in batch.group.replica.possible_tolerations})
        yield (
            f"the pods do not tolerate the taint {' or '.join(keys)}, unless the API server runs "
            "ExtendedResourceToleration; add the toleration to be sure"
        )
