"""Right-sizing in process, with a stand-in for the server."""

import json

from exporter.capacity.assessment import assess
from exporter.config.documents import convert
from exporter.config.settings import Settings
from exporter.files.saved import read_saved
from exporter.history.locate import WhoseQuestion
from exporter.history.namesakes import LastingQuestion
from exporter.history.recommend import Sizing
from exporter.history.splitting import Progress
from exporter.kube.kinds.scope import Scope
from tests.cli.output import listed
from tests.history.objects import MIB, NOW
from tests.support.manifests import node

USUAL = {"cpu": 0.2, "memory": 400 * MIB, "cpu_steps": 4032, "memory_steps": 4032}


class Server:
    """Each container has used the same. `trouble` may raise for a question."""

    address = "stand-in"

    def __init__(self, trouble=None, **measured):
        self.measured, self.trouble, self.asked = USUAL | measured, trouble, 0

    async def ask(self, question):
        if isinstance(question, WhoseQuestion):
            return [({"cluster": "c"}, 1)]
        if isinstance(question, LastingQuestion):
            return []
        self.asked += 1
        if self.trouble:
            self.trouble(question)
        return [
            (
                {"namespace": namespace, "workload": stem, "container": each.name},
                self.measured[question.measure],
            )
            for subject in question.subjects
            for namespace, stem, _ in question.source.keys(subject)
            for each in subject.containers
            if question.measure in self.measured
        ]


async def size(*objects, server=None, unread=(), **config):
    scope, sizing = Scope("c", convert(config, Settings, "test")), Sizing(patches=True)
    requests = [each for each in sizing.reads(scope) if each.kind.source not in unread]
    snapshot = read_saved(json.dumps(listed(node("a"), *objects)).encode(), "test").snapshot(requests)
    clusters = [(scope, assess(snapshot, scope.settings))]
    return await sizing.answer(clusters, {"c": server or Server()}, NOW, Progress())


def advice(result):
    """Millicores and MiB, by container and resource."""
    units = {"cpu": 10**6, "memory": MIB}
    return {
        f"{row.container.name} {row.resource}": row.recommended and row.recommended / units[row.resource]
        for row in result.rows
    }
