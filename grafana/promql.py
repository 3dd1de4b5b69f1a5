"""PromQL that counts each cluster once, however many replicas report it. Shared by dashboards and rules."""

from dataclasses import dataclass, replace

from exporter.config.values import check_label_name

# Stands for the `cluster_label` setting until a file is written, or the chart rendered.
CLUSTER = "__cluster_label__"

REPLICA = f"{CLUSTER}, job, instance"

BASICS = 'resource=~"cpu|memory|pods"'
DEVICES = 'resource=~".+/.+|dra:.+"'

# One replica for each cluster: in sync first, then with the most sources up, then the oldest, whose peaks
# are warm. Taking all figures from one replica keeps them consistent with each other.
_STARTED = 'max by (instance) (process_start_time_seconds{job=~".*kubecap.*"})'
_START_UNKNOWN = "0 * max by (instance) (kubecap_cluster_up)"
BEST_REPLICA = (
    f"topk by ({CLUSTER}) (1,"
    f" 1e12 * max by ({REPLICA}) (kubecap_cluster_up)"
    f" + 1e10 * sum by ({REPLICA}) (kubecap_source_up)"
    f" - on (instance) group_left () ({_STARTED} or {_START_UNKNOWN}))"
)


def cluster_label_option(name: str) -> str:
    check_label_name(name)
    return name


def labels(*names: str) -> str:
    return ", ".join(names)


@dataclass(frozen=True)
class Scope:
    """Some of kubecap's series, taken from the best replica of each cluster."""

    matchers: tuple[str, ...] = ()
    replica: str = BEST_REPLICA

    def where(self, *matchers: str) -> "Scope":
        return replace(self, matchers=self.matchers + matchers)

    def every_replica(self, family: str) -> str:
        return f"kubecap_{family}" + (f"{{{labels(*self.matchers)}}}" if self.matchers else "")

    def aggregate(self, operator: str, series: str, *by: str) -> str:
        grouping = f" by ({labels(*by)}) " if by else ""
        return f"{operator}{grouping}(({series}) and on ({REPLICA}) {self.replica})"

    def total(self, family: str, *by: str) -> str:
        return self.aggregate("sum", self.every_replica(family), *by)

    def share(self, part: str, whole: str, *by: str, only: str = "") -> str:
        """One family over another of its level. Rows whose part is unknown stay out of the whole.

        `only` is a clause, such as `and on (pool) …`, that the rows must also pass.
        """
        parts = f"{self.every_replica(part)} {only}".strip()
        known = f"{self.every_replica(whole)} and ({parts})"
        return f"{self.aggregate('sum', parts, *by)} / ({self.aggregate('sum', known, *by)} > 0)"

    def room_after_node_loss(self, *by: str) -> str:
        """What stays schedulable once the costliest node has gone and its pods have moved.

        Unknown where the room of any node is.
        """
        requests, fixed, room = (
            self.every_replica(f"node_{measure}")
            for measure in ("requests", "daemon_requests", "schedulable")
        )
        loss = self.aggregate("max", f"{requests} - {fixed} + {room}", *by)
        unknown = self.aggregate("count", f"{requests} unless {room}", *by)
        return f"{self.total('node_schedulable', *by)} - {loss} unless {unknown}"
