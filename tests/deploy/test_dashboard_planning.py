"""The Planning dashboard on two replicas, beside the real rules."""

from tests.deploy.alert_series import east, growth, pool, replica, stranded
from tests.deploy.boards import filled, query_of
from tests.deploy.promtool import assert_rules, gives, selector

CEILINGS = ("planning", "Ceilings and weeks to full")


def twice(series):
    series = replica("a") | series
    return series | {name.replace('instance="a"', 'instance="b"'): value for name, value in series.items()}


def has(query, at_hour, **by_pool):
    """The pool `_` stands for a stat's one figure."""
    samples = [
        {"labels": selector("", {} if name == "_" else {"pool": name}), "value": value}
        for name, value in by_pool.items()
    ]
    return {"expr": f"sum by (pool) ({query})", "eval_time": f"{at_hour}h", "exp_samples": samples}


def test_weeks_to_full_are_those_of_the_alert_and_count_up_to_the_ceiling(tmp_path):
    def of_100(name, left, **labels):
        room = east("pool_schedulable", pool=name, resource="cpu")
        return pool(name, 0, **labels) | {
            east("pool_allocatable", pool=name, resource="cpu"): 100,
            room: left,
        }

    series = {
        # On day 9 it has 38 left, and had under 39.4 for a tenth of the week: 19.7 days.
        **of_100("fixed", lambda day: 56 - 2 * day),
        # Always full, but 71.7 from its ceiling by the same measure, and 1 a day closer.
        **of_100("elastic", 0, autoscaled="true"),
        east("pool_allocatable", pool="elastic", resource="cpu"): lambda day: 20 + day,
        **growth("elastic", lambda day: 80 - day),
        # 28 are left, and 20 go each day: 1.4 days.
        **of_100("spurt", lambda day: min(80, 28 + 20 * (9 - day))),
        **of_100("steady", 50),
        **of_100("emptying", lambda day: 50 + day),
        **of_100("full", 5),
        **of_100("young", lambda day: 50 if day > 4 else None),
        **of_100("unreadable", lambda day: 50 if day < 8.9 else None),
        **of_100("unlimited", 0, autoscaled="true"),
        **of_100("batch", 0, meant_full="true"),
    }
    hour, weeks = 9 * 24, filled(query_of(*CEILINGS, "Weeks: cpu"))
    reasons = {
        "young": "too little history",
        "unreadable": "room is unknown",
        "unlimited": "no known limit",
        "batch": "meant to be full",
    }
    why = [{"pool": name, "no_forecast": reason} for name, reason in reasons.items()]
    firing = 'ALERTS{alertname="KubecapPoolFillingUp"}'
    expectations = [
        has(
            f"round(70 * {weeks})", hour, fixed=197, elastic=717, spurt=14, steady=3640, emptying=3640, full=0
        ),
        has(firing, hour, fixed=1, spurt=1),
        has(f"round(100 * ({filled(query_of(*CEILINGS, 'Taken'), pool='elastic')}))", hour, elastic=29),
        gives(f"group by (pool, no_forecast) ({filled(query_of(*CEILINGS))})", hour, *why),
        has(filled(query_of("planning", "Pools with no forecast")), hour, _=4),
        has(
            f"round(70 * {filled(query_of('planning', 'Soonest full, in weeks'), pool='fixed|steady')})",
            hour,
            _=197,
        ),
    ]
    assert_rules(tmp_path, twice(series), hour, step_minutes=60, promql_expr_test=expectations)


def test_no_pod_is_stranded_only_if_none_is_in_doubt(tmp_path):
    causes = {
        "safe": {},
        "grows": {"growth": 9},
        "tight": {"room": 3, "pinned": 2, "unknown": 1},
        "local": {"pinned": 2},
        "unsure": {"unknown": 1},
    }
    series = pool("unsimulated", 5) | {east("pool_removable_nodes", pool="safe"): 0}
    for name, pods in causes.items():
        series |= pool(name, 5) | stranded(name, "node", **pods) | stranded(name, "zone", room=7)

    def stat(title, pools, **figure):
        return has(filled(query_of("planning", title), pool=pools), 0, **figure)

    expectations = [
        has(filled(query_of("cluster", "Pools", "Stranded")), 0, safe=0, grows=0, tight=3, local=2),
        has(filled(query_of("planning", "Pods stranded by a zone loss", "No room"), pool="safe"), 0, safe=7),
        stat("Node loss strands", ".*", _=3),
        stat("Zone loss strands", ".*", _=7),
        stat("Node loss strands", "safe|grows", _=0),
        stat("Node loss strands", "safe|unsure"),
        stat("Node loss strands", "safe|unsimulated"),
        stat("Removable nodes", "safe", _=0),
        stat("Removable nodes", "safe|unsimulated"),
    ]
    assert_rules(tmp_path, twice(series), 0, promql_expr_test=expectations)
