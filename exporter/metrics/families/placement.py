"""What has room, and what would not."""

from collections.abc import Iterator, Mapping

from exporter.capacity.assessment import Assessment
from exporter.capacity.fit import configured_shape, shape_fits
from exporter.capacity.pools import Pool
from exporter.metrics.families.measures import OF_BOTH
from exporter.metrics.family import Family, values
from exporter.metrics.text import Row, labels
from exporter.metrics.view import View

_FITS = "How many more pods of a configured shape today's nodes have room for."


def _fits(view: View, groups: Mapping[str, Pool | Assessment]) -> Iterator[Row]:
    shapes = {named.name: configured_shape(named) for named in view.assessment.settings.shapes}
    for start, group in groups.items():
        for name, shape in shapes.items():
            if (count := shape_fits(shape, group)) is not None:
                yield labels({"shape": name}, after=start), count


FAMILIES: list[Family[View]] = [
    values(
        "cluster_fits", _FITS, lambda view: _fits(view, {view.cluster: view.assessment}), "shape", OF_BOTH
    ),
    values("pool_fits", _FITS, lambda view: _fits(view, view.pools), "shape", OF_BOTH),
]
