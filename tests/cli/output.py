"""What kubectl saves, and what the commands print, as data."""

import json


def listed(*objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects), "metadata": {"resourceVersion": ""}}


def pod_sample(name, *, namespace="default", labels=None, **containers):
    usage = [{"name": key, "usage": {"cpu": cpu, "memory": size}} for key, (cpu, size) in containers.items()]
    metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
    return {
        "kind": "PodMetrics",
        "metadata": metadata,
        "timestamp": "2024-05-01T12:00:00Z",
        "containers": usage,
    }


def node_sample(name, cpu, memory):
    usage = {"cpu": cpu, "memory": memory}
    return {
        "kind": "NodeMetrics",
        "metadata": {"name": name},
        "timestamp": "2024-05-01T12:00:00Z",
        "usage": usage,
    }


def stdout(done, code=0):
    __tracebackhide__ = True
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def words(done, code=0):
    """Each line, with single spaces."""
    return [" ".join(line.split()) for line in stdout(done, code).splitlines()]


def allocations(done, code=0):
    """The rows of `allocations -o json`, by their names joined with spaces."""
    rows = json.loads(stdout(done, code))["rows"]
    return {
        " ".join(name for level, name in row.items() if level != "kind" and isinstance(name, str)): row
        for row in rows
    }


def column(rows, name):
    return {key: row[name] for key, row in rows.items()}
