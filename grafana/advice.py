"""The default rule of `kubecap recommend --source kubecap` in PromQL, as far as the series allow."""

from exporter.config.recommend import Recommend
from exporter.history.rules import duration
from exporter.model.quantity import MILLICORE, whole_units
from exporter.model.workload import OTHER
from grafana import queries as q
from grafana.promql import CLUSTER, Scope, labels

RULE = Recommend()
CONTAINER = (*q.WORKLOAD, "container")

_MIB = 2**20
_HISTORY, _STEP = f"{RULE.history:.0f}s", f"{RULE.step:.0f}s"

# An `_other` row mixes unlike pods, so it has no one right size.
_sizable = q.namespaces.where('workload=~"$workload"', f'workload!="{OTHER}"')
_cpu, _memory = _sizable.where('resource="cpu"'), _sizable.where('resource="memory"')

WORKLOAD_NAMES = f"label_values({q.namespaces.every_replica('workload_container_peak')}, workload)"


def _containers(scope: Scope) -> str:
    return scope.aggregate("group", scope.every_replica("workload_container_peak"), *CONTAINER)


_RUNNING = _containers(_sizable)


def _highest(series: str) -> str:
    """Over every replica, past ones too: each was a real sample, and a restart must not hide it."""
    return f"max by ({labels(*CONTAINER)}) ({series})"


BUSIEST_CPU = _highest(f"avg_over_time({_cpu.every_replica('workload_container_busiest')}[{_STEP}])")


def memory_peak(within: str) -> str:
    return _highest(f"max_over_time({_memory.every_replica('workload_container_peak')}[{within}])")


def _steps(query: str) -> str:
    return f"({query})[{_HISTORY}:{_STEP}]"


def _has_history(query: str) -> str:
    return f"count_over_time({_steps(query)}) >= {RULE.min_history / RULE.step:g}"


_HPAS_ARE_READ = q.clusters.total("cluster_hpa_growth", CLUSTER)
# The gauge does not say what an HPA scales on, so any HPA stands in the way of both resources.
_HAS_HPA = f"{_RUNNING} and on ({labels(*q.WORKLOAD)}) {_sizable.total('workload_hpa_growth', *q.WORKLOAD)}"
_SCALABLE = _containers(_sizable.where('workload_kind!~"DaemonSet|CronJob"'))
_MAY_HAVE_HPA = f"{_SCALABLE} unless on ({CLUSTER}) {_HPAS_ARE_READ}"


def _advice(used: str, unit: int, margin_percent: float, floor: int, samples: str) -> str:
    """In whole units, rounded up. The product comes first, so that an exact result stays exact."""
    amount = f"clamp_min(ceil({used} * {100 + margin_percent:g} / {100 * unit}), {floor})"
    return f"{amount} and {_has_history(samples)} and {_RUNNING} unless ({_HAS_HPA}) unless ({_MAY_HAVE_HPA})"


MILLICORES = _advice(
    f"round(1e6 * quantile_over_time({RULE.cpu_percentile / 100:g}, {_steps(BUSIEST_CPU)}))",
    1000,
    RULE.cpu_margin_percent,
    RULE.min_cpu // MILLICORE,
    BUSIEST_CPU,
)
MEBIBYTES = _advice(
    memory_peak(_HISTORY),
    _MIB,
    RULE.memory_margin_percent,
    whole_units(RULE.min_memory) // _MIB,
    memory_peak(_STEP),
)
WITHHELD = q.first_reason(
    "withheld",
    CONTAINER,
    {
        "it has an HPA": _HAS_HPA,
        "HPAs are not read": _MAY_HAVE_HPA,
        f"under {duration(RULE.min_history)} of history": f"{_RUNNING} unless {_has_history(BUSIEST_CPU)}",
    },
)


def _beside_each_container(of_workload: str) -> str:
    return f"0 * {_RUNNING} + on ({labels(*q.WORKLOAD)}) group_left () ({of_workload})"


_PODS = _sizable.where(q.PODS).total("workload_requests", *q.WORKLOAD)
# At the default `detail`, no gauge has a container's own request.
POD_MILLICORES = _beside_each_container(f"1000 * {_cpu.total('workload_requests', *q.WORKLOAD)} / {_PODS}")
POD_MEBIBYTES = _beside_each_container(
    f"{_memory.total('workload_requests', *q.WORKLOAD)} / {_MIB} / {_PODS}"
)
