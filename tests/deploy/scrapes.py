"""Real scrapes, for tests of what is installed and of the rules."""

from exporter.kube.kinds.table import KINDS
from tests.deploy.promtool import selector
from tests.support.waiting import eventually

FOLLOWED = {kind.source for kind in KINDS if kind.follow != "never"}


def settled(exporter, cluster, **options):
    """The first scrape in which every source has been read or skipped."""

    def scrape():
        found = exporter.scrape(**options)
        assert found.samples("kubecap_node_reclaimable", cluster=cluster)
        up, skipped = (
            found.by(f"kubecap_source_{each}", "source", cluster=cluster) for each in ("up", "skipped")
        )
        assert up | skipped == dict.fromkeys(FOLLOWED, 1)
        return found

    return eventually(scrape)


def as_series(scrape):
    """With the labels that Prometheus adds."""
    return {
        selector(name, {"job": "kubecap", "instance": "a", **sample.labels}): sample.value
        for name in scrape.names
        for sample in scrape.samples(name)
    }
