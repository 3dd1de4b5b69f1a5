"""What each node has left."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from exporter.model.quantity import CPU, DRA, MEMORY, MILLICORE, Amounts
from exporter.model.records import Node
from exporter.placement.node_sets import Levels

EMPTINESS_STEPS = 25

_MOST_STEPS = 64
_WHOLE = 1 << 20
# What the scheduler's scoring takes a pod to request, if it does not say.
_LEAST_CPU, _LEAST_MEMORY = 100 * MILLICORE, 200 * 2**20


class Room:
    def __init__(self, nodes: Sequence[Node], free: Sequence[Amounts], requests: Iterable[Amounts]) -> None:
        """`free` may end before `nodes`. It follows only the resources that are among `requests`."""
        self.offered = {CPU, MEMORY, *(r for node in nodes for r in node.allocatable)}
        self.offered |= {resource for each in free for resource in each if resource.startswith(DRA)}
        asked: dict[str, set[int]] = defaultdict(set)
        for each in ({CPU: _LEAST_CPU, MEMORY: _LEAST_MEMORY}, *requests):
            for resource, amount in each.items():
                asked[resource].add(amount)
        absent = [0] * (len(nodes) - len(free))
        # One pod can name thousands of resources that no node has.
        self.free = dict.fromkeys(asked, Levels([0] * len(nodes), [1]))
        self.offered &= asked.keys()
        for resource in self.offered:
            left = [each.get(resource, 0) for each in free]
            self.free[resource] = Levels(left + absent, _steps(asked[resource], max(left, default=0)))
        self._sizes = [(each.allocatable.get(CPU) or 1, each.allocatable.get(MEMORY) or 1) for each in nodes]
        self.emptiness = Levels(
            [self.share(node, each.get(CPU, 0), each.get(MEMORY, 0)) for node, each in enumerate(free)]
            + absent,
            range(2 * _WHOLE // EMPTINESS_STEPS, 2 * _WHOLE, 2 * _WHOLE // EMPTINESS_STEPS),
        )
        """The scheduler's score LeastAllocated."""

    def share(self, node: int, cpu: int, memory: int) -> int:
        cores, size = self._sizes[node]
        return cpu * _WHOLE // cores + memory * _WHOLE // size

    def score(self, node: int, requests: Amounts) -> float:
        """LeastAllocated plus BalancedAllocation, with the pod on the node. Each gives up to 100 points."""
        cores, size = self._sizes[node]
        cpu = (self.free[CPU].amounts[node] - requests.get(CPU, 0)) / cores
        memory = (self.free[MEMORY].amounts[node] - requests.get(MEMORY, 0)) / size
        balance = 100 - 50 * abs(cpu - memory) if CPU in requests or MEMORY in requests else 0
        return 50 * (self.emptiness.amounts[node] - self.weight(node, requests)) / _WHOLE + balance

    def weight(self, node: int, requests: Amounts) -> int:
        """What a pod takes of the node's emptiness."""
        return self.share(node, requests.get(CPU, _LEAST_CPU), requests.get(MEMORY, _LEAST_MEMORY))


def _steps(requests: set[int], most_free: int) -> list[int]:
    """The requests themselves, or a sample of them if they are many; and powers of two, for the bounds."""
    ordered = sorted(requests)
    powers = range(ordered[0].bit_length(), most_free.bit_length())
    return ordered[:: -(-len(ordered) // _MOST_STEPS)] + [1 << power for power in powers]


def copies(requests: Amounts, free: Amounts) -> tuple[int, str]:
    """How many such pods there is room for, and the resource that runs out first."""
    counts = {resource: max(0, free.get(resource, 0)) // amount for resource, amount in requests.items()}
    scarcest = min(counts, key=counts.__getitem__)
    return counts[scarcest], scarcest
