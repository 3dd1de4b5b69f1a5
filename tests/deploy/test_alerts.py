"""Each alert fires in its own case and in no other."""

import math
import random
import re

import pytest

from deploy.alerts import ALERTS
from tests.deploy import health_cases, pool_cases, workload_cases
from tests.deploy.alert_series import HEALTHY, east, pool, replica
from tests.deploy.promtool import assert_rules, gives
from tests.support.tools import ROOT

CASES = health_cases.CASES | pool_cases.CASES | workload_cases.CASES
FIRING = 'ALERTS{alertstate="firing"}'


@pytest.mark.parametrize(
    ("alert", "changes", "hours", "description", "labels"),
    [
        pytest.param(alert, *case.values, id=f"{alert.name}: {case.id}")
        for alert in ALERTS
        for case in CASES[alert.name]
    ],
)
def test_only_the_expected_alert_fires(tmp_path, alert, changes, hours, description, labels):
    annotations = alert.rule()["annotations"] | {
        "description": description,
        "action": alert.action.replace("{{ $labels.namespace }}", "shop"),
    }
    firing = {"exp_labels": labels | {"severity": alert.severity}, "exp_annotations": annotations}
    expectations = [
        {
            "eval_time": f"{hours}h",
            "alertname": each.name,
            "exp_alerts": [firing] if description and each is alert else [],
        }
        for each in ALERTS
    ]
    step = 5 if hours <= 4 else 10 if hours <= 26 else 60
    assert_rules(tmp_path, HEALTHY | changes, hours, step_minutes=step, alert_rule_test=expectations)


def test_each_alert_has_a_firing_case_a_quiet_case_and_a_runbook():
    page = (ROOT / "docs/alerts.md").read_text()
    assert re.findall(r"^### (Kubecap\w+)$", page, re.MULTILINE) == [alert.name for alert in ALERTS]
    assert re.findall(r"^\| \[(Kubecap\w+)]\S+ \| (\w+) \|.*\| (\w+) \|$", page, re.MULTILINE) == [
        (alert.name, alert.severity, alert.lasting) for alert in ALERTS
    ]
    for alert in ALERTS:
        assert {case.values[2] is None for case in CASES[alert.name]} == {True, False}


def test_alerts_keep_firing_while_kubecap_restarts(tmp_path):
    sick = HEALTHY | pool("main", 10, 10, 9)
    names = ["PodsUnschedulable", "QuotaNearlySpent", "UsageMissing", "SourceDown", "DiscoveryFailing"]
    for name in names:
        sick |= next(case.values[0] for case in reversed(CASES[f"Kubecap{name}"]) if case.values[2])

    def during(first_minute, last_minute, value):
        return lambda day: value if first_minute <= round(day * 24 * 60) <= last_minute else None

    before = {name: during(0, 99, value) for name, value in sick.items()}
    after = {name.replace('instance="a"', 'instance="new"'): during(102, 999, v) for name, v in sick.items()}
    expected = [{"alertname": f"Kubecap{name}"} for name in (*names, "PoolNearlyFull", "PoolCannotLoseNode")]
    throughout = gives(f"group by (alertname) (count_over_time({FIRING}[59m30s]) == 60)", 2.5, *expected)
    assert_rules(tmp_path, before | after, 3, step_minutes=1, promql_expr_test=[throughout])


def weekdays(day, first=0):
    """How many weekdays have had their noon. Day 0 is a Monday."""
    return sum(each % 7 < 5 for each in range(first, math.floor(day + 0.5)))


def office_hours(day):
    return day % 7 < 5 and 0.35 < day % 1 < 0.75


def noise(day):
    return random.Random(day).gauss(0, 2)


# The percent of each pool that is left, until the morning of the third Monday.
FILLING = {
    "ten-points-each-weekday": lambda day: 62 - 10 * weekdays(day, first=7),
    "since-thursday": lambda day: 32 - 10 * weekdays(day, first=10),
    "two-weeks-ahead": lambda day: 56 - 2 * day,
    "under-cycles-and-noise": lambda day: 70 - 3 * weekdays(day) - 15 * office_hours(day) + noise(day),
}
STEADY = {
    "months-ahead": lambda day: 50 - day / 2,
    "daily-cycle": lambda day: 50 - 33 * math.sin(math.tau * day),
    "weekly-cycle": lambda day: 35 - 15 * math.cos(math.tau * (day - 13) / 7),
    "office-hours": lambda day: 60 - 45 * office_hours(day) + noise(day),
    "one-rollout": lambda day: (65 if day < 9.3 else 25) + noise(day),
    "rollout-and-office-hours": lambda day: (80 if day < 10 else 50) - 30 * office_hours(day),
}
RELIEVED = {"nodes-were-added": lambda day: 62 - 10 * weekdays(day, first=7) + 45 * (day > 12)}


def test_the_forecast_spans_a_weekend_and_looks_weeks_ahead_on_ten_days_of_history(tmp_path):
    first_day, series = 4.5, replica("a")
    for name, percent in (FILLING | STEADY | RELIEVED).items():
        room = east("pool_schedulable", pool=name, resource="cpu")
        series |= pool(name, 0) | {room: lambda day, percent=percent: percent(day + first_day) / 10}
    hours = 236  # to Monday, 8:00

    def fired(within, *pools):
        query = f'count_over_time(ALERTS{{alertname="KubecapPoolFillingUp", alertstate="firing"}}[{within}])'
        return gives(f"group by (pool) ({query})", hours, *({"pool": name} for name in pools))

    expectations = [
        fired("1m", *FILLING),
        fired("10d", *FILLING, *RELIEVED),
    ]
    assert_rules(tmp_path, series, hours, step_minutes=60, promql_expr_test=expectations)
