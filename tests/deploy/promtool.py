"""Runs the real rules on given series, with `promtool test rules`."""

import json

from tests.support.process import run
from tests.support.tools import ROOT, tool


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items()) + "}"


def _values(value, steps, step_minutes):
    """`value` is a number, or a function of the day that gives a number or None."""
    if not callable(value):
        return f"{value:.6f}x{steps}"
    amounts = (value(step * step_minutes / (24 * 60)) for step in range(steps + 1))
    return " ".join("stale" if amount is None else f"{amount:.6f}" for amount in amounts)


def assert_rules(folder, series, hours, *, step_minutes=5, **expectations):
    """Keywords are promtool's: `alert_rule_test` and `promql_expr_test`."""
    inputs = [
        {"series": name, "values": _values(value, hours * 60 // step_minutes, step_minutes)}
        for name, value in series.items()
        if value is not None
    ]
    test = {
        "rule_files": [str(ROOT / "config/rules.yaml")],
        "evaluation_interval": f"{step_minutes}m",
        "group_eval_order": ["kubecap", "kubecap-slow"],
        "tests": [{"interval": f"{step_minutes}m", "input_series": inputs, **expectations}],
    }
    (folder / "test.json").write_text(json.dumps(test))
    result = run([tool("promtool"), "test", "rules", "test.json"], folder)
    assert result.returncode == 0, result.stdout + result.stderr


def gives(query, at_hour, *rows):
    """The expectation that a query has the value 1 for exactly these sets of labels."""
    samples = [{"labels": selector("", labels), "value": 1} for labels in rows]
    return {"expr": query, "eval_time": f"{at_hour * 60:.0f}m", "exp_samples": samples}
