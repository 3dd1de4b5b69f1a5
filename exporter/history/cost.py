"""What clusters, pools and teams cost over a past period, from kubecap's gauges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, field

from exporter.config.prices import MONEY
from exporter.config.values import exported_label_name, matches_any
from exporter.history.namesakes import shared_name
from exporter.history.promql import Question, Server, Window, one_of
from exporter.history.rules import duration
from exporter.history.splitting import PIECES, Progress, ask_in_parts
from exporter.model.grouping import group
from exporter.queries.cost_table import OF_NODES, UNALLOCATED, Share, Table, rows_of

_DAY = 86400
_MOST_PARTS = 62
_LONGEST_STEP = 293
"""Under Prometheus's lookback of five minutes, and a prime, so that no job's schedule keeps step."""
_FEWEST_STEPS = 1000
_TOLERANCE = 0.02


class CostQuestion(Question, frozen=True):
    """Sums over the steps of the window, told apart by the label `figure`."""

    levels: Sequence[str]
    namespaces: Sequence[str]
    cluster_label: str
    step: int

    @property
    def of_pods(self) -> bool:
        return bool(self.namespaces) or not set(self.levels) <= set(OF_NODES)

    def label(self, level: str) -> str:
        if level.startswith("label:"):
            return exported_label_name(level.removeprefix("label:"))
        return self.cluster_label if level == "cluster" else level

    @property
    def promql(self) -> str:
        cluster = self.cluster_label
        by = ", ".join(dict.fromkeys([cluster, *map(self.label, self.levels), "resource"]))
        only = f"{{{one_of('namespace', self.namespaces)}}}" if self.namespaces else ""
        costs = f" or on ({cluster}) ".join(
            f"sum by ({by}) (kubecap_{each}_cost{only})" for each in self._gauges
        )
        # Each replica of kubecap, and each Prometheus that scrapes it, has this series once.
        witness = "kubecap_cluster_unallocated_cost" if self.of_pods else "kubecap_cluster_cost"
        replicas = f'count by ({cluster}) ({witness}{{resource="cpu"}})'
        all_replicas = f'count by ({cluster}) (kubecap_cluster_cost{{resource="cpu"}})'
        figures = {
            "cost": f"({costs}) / on ({cluster}) group_left () {replicas}",
            "nodes": f"(sum by ({cluster}) (kubecap_cluster_cost) / {all_replicas}) and {replicas}",
            "covered": f"{replicas} > bool 0",
            "unpriced": f"max by ({cluster}) (kubecap_cluster_unpriced_nodes) > bool 0",
            "shared_name": f"{shared_name(cluster)} > bool 0",
            "currency": f"max by ({cluster}, currency) (kubecap_cluster_currency_info)",
        }
        if self.of_pods and not self.namespaces:
            unallocated = f"sum by ({cluster}, resource) ({witness})"
            figures["unallocated"] = f"{unallocated} / on ({cluster}) group_left () {replicas}"
        points = f"[{self.window.seconds}s:{self.step}s]"
        return " or ".join(
            f'label_replace(sum_over_time(({promql}){points}), "figure", "{name}", "", "")'
            for name, promql in figures.items()
        )

    @property
    def _gauges(self) -> list[str]:
        """The first that a cluster has. Only a workload's series have the labels of its pods."""
        if "workload" in self.levels:
            return ["workload"]
        if any(level.startswith("label:") for level in self.levels):
            return ["workload", "namespace"]
        return ["namespace" if self.of_pods else "pool" if "pool" in self.levels else "cluster"]


class _Sums(Struct):
    """Of one cluster, over the steps."""

    shares: dict[tuple[str, ...], dict[str, float]] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    currencies: set[str] = field(default_factory=set)


class Spending(Struct, frozen=True, kw_only=True):
    """The question. Gaps are left as gaps, and stated."""

    period: Window
    levels: Sequence[str]
    namespaces: Sequence[str] = ()
    clusters: Sequence[str] = ()
    """Globs."""
    cluster_label: str = "cluster"

    async def answer(self, servers: Sequence[Server], progress: Progress) -> Table:
        """A cluster that several servers have is taken from the one that covers most of the period."""
        table = Table(self.levels, [], (self.period.start, self.period.end))
        clusters: dict[str, _Sums] = {}
        for server in servers:
            for name, sums in (await self._read(server, table, progress)).items():
                if name not in clusters or sums.figures["covered"] > clusters[name].figures["covered"]:
                    clusters[name] = sums
        chosen = [name for name in sorted(clusters) if matches_any(name, self.clusters or ["*"])]
        shares = [share for name in chosen for share in self._shares(name, clusters[name], table)]
        table.rows = rows_of(shares)
        if not table.errors:
            table.errors += self._missing(sorted(clusters), shares)
        if not (shares or table.errors):
            table.notes.append(f"found no pods in {', '.join(self.namespaces)}")
        return table

    @property
    def _step(self) -> int:
        return min(_LONGEST_STEP, self.period.seconds // _FEWEST_STEPS or 1)

    async def _read(self, server: Server, table: Table, progress: Progress) -> dict[str, _Sums]:
        clusters: dict[str, _Sums] = defaultdict(_Sums)

        async def ask(window: Window) -> None:
            question = CostQuestion(window, self.levels, self.namespaces, self.cluster_label, self._step)
            for labels, value in await server.ask(question):
                _add(clusters[labels.get(self.cluster_label, "")], question, labels, value)

        def split(window: Window) -> list[Window]:
            return window.split(PIECES) if window.seconds >= PIECES * PIECES * self._step else []

        days = self.period.split(min(_MOST_PARTS, -(-self.period.seconds // _DAY)))
        for cause, alike in group(
            await ask_in_parts(days, ask, split, progress), lambda each: each[1]
        ).items():
            lost = sum(window.seconds for window, _ in alike)
            table.errors.append(f"{duration(lost)} of the period is missing: {cause}")
        return clusters

    def _shares(self, cluster: str, sums: _Sums, table: Table) -> Iterator[Share]:
        steps, figures = self.period.steps(self._step), sums.figures
        seconds_a_step, coverage = self.period.seconds / steps, min(1, figures["covered"] / steps)
        if not cluster:
            table.errors.append(f"left out series with no label `{self.cluster_label}`: check cluster_label")
            return
        if len(sums.currencies) > 1:
            currencies = " and ".join(sorted(sums.currencies))
            table.errors.append(
                f"{cluster}: left out, as its prices were in both {currencies} in this period"
            )
            return
        if figures["shared_name"] > figures["covered"] * _TOLERANCE:
            lasted = duration(figures["shared_name"] * seconds_a_step)
            table.errors.append(f"{cluster}: left out, as for {lasted} several clusters had that name")
            return
        missed = duration(max(0, steps - figures["covered"]) * seconds_a_step)
        gap = f"; the other {missed} are in no sum" if coverage < 1 else ""
        table.notes.append(f"{cluster}: history covers {coverage * 1000 // 1 / 10:g}% of the period{gap}")
        if figures["unpriced"]:
            lasted = duration(figures["unpriced"] * seconds_a_step)
            table.errors.append(f"{cluster}: for {lasted} it had nodes with no price, which are in no sum")
        shared_out, nodes = figures["cost"] + figures["unallocated"], figures["nodes"]
        if not self.namespaces and nodes and abs(shared_out - nodes) > nodes * _TOLERANCE:
            table.errors.append(
                f"{cluster}: its shares add up to {shared_out / nodes:.0%} of its nodes; "
                "check that `detail` and `drop` keep the cost gauges of these levels"
            )
        currency = next(iter(sums.currencies), "")
        for path, by_resource in sums.shares.items():
            costs = {r: round(each * seconds_a_step / 3600 * MONEY) for r, each in by_resource.items()}
            yield Share(path, currency, costs, round(coverage, 4))

    def _missing(self, found: Sequence[str], shares: Sequence[Share]) -> Iterator[str]:
        if not found:
            yield "Prometheus has no cost gauges of this period; `kubecap serve` needs `prices` for them"
            return
        for pattern in self.clusters:
            if not any(matches_any(name, [pattern]) for name in found):
                yield f"Prometheus has no cost gauges of {pattern} in this period, only of {', '.join(found)}"
        for index, level in enumerate(self.levels):
            if (
                shares
                and {each.path[index] for each in shares} <= {"", UNALLOCATED}
                and level.startswith("label:")
            ):
                yield f"no series has the {level.replace(':', ' ')}; add it to export_labels"


def _add(sums: _Sums, question: CostQuestion, labels: Mapping[str, str], value: float) -> None:
    figure = labels.get("figure", "")
    sums.figures[figure] += value
    if figure == "currency":
        sums.currencies.add(labels.get("currency", ""))
    elif figure in ("cost", "unallocated"):
        default = UNALLOCATED if figure == "unallocated" else ""
        path = tuple(labels.get(question.label(level), default) for level in question.levels)
        costs, resource = sums.shares.setdefault(path, {}), labels.get("resource", "")
        costs[resource] = costs.get(resource, 0) + value
