"""Real scrapes, for tests of what is installed and of the rules."""

from tests.deploy.promtool import selector
from tests.support.waiting import eventually


def settled(exporter, cluster, **options):
    """The first scrape in which every source has been read or skipped."""

    def scrape():
        found = exporter.scrape(**options)
        assert found.samples("kubecap_node_reclaimable", cluster=cluster)
        assert set(found.by("kubecap_source_up", "source", cluster=cluster).values()) == {1}
        return found

    return eventually(scrape)


def as_series(scrape):
    """With the labels that Prometheus adds."""
    return {
        selector(name, {"job": "kubecap", "instance": "a", **sample.labels}): sample.value
        for name in scrape.names
        for sample in scrape.samples(name)
    }
