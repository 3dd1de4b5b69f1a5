"""Chooses the view, and fills in the templates."""

import base64
import hashlib
import time
from collections.abc import Callable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from exporter import __version__
from exporter.model.grouping import group
from exporter.model.human import counted, some_of
from exporter.web.pages import cost, health, lists, pending, sources, what_if, words
from exporter.web.pages.address import ROWS_A_PAGE, link
from exporter.web.pages.columns import HIGH
from exporter.web.pages.parts import Choice, Page
from exporter.web.pages.site import RefusedError, Site

_VIEWS: dict[str, Callable[[Site], Page]] = {
    "": lists.overview,
    "pools": lists.pools,
    "nodes": lists.nodes,
    "namespaces": lists.namespaces,
    "workloads": lists.workloads,
    "pods": lists.pods,
    "pending": pending.pending,
    "quotas": lists.quotas,
    "what-if": what_if.what_if,
    "cost": cost.cost,
    "sources": sources.sources,
}
_MOST_PROBLEMS = 5

_SCRIPT = files(__package__).joinpath("templates/live.js").read_text(encoding="utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{_SCRIPT_HASH}'; "
    "connect-src 'self'; form-action 'self'; base-uri 'self'"
)


def render(site: Site, failure: Page | None = None, root: str = "./") -> tuple[int, str]:
    """The status and the text. `root` leads from the page's path to the top."""
    page = failure or _page(site)
    html = _templates.get_template("page.html").render(
        page=page,
        site=site,
        root=root,
        tabs=_tabs(site),
        problems=[] if failure else _problems(site)[:_MOST_PROBLEMS],
        made_at=time.strftime("%H:%M:%S UTC", time.gmtime()),
    )
    return page.status, html


def _page(site: Site) -> Page:
    address = site.address
    if address.cluster and address.cluster not in site.fleet:
        elsewhere = ", or belong to another shard" if site.own.total_shards > 1 else ""
        return Page("No such cluster here", notes=[f"It may have left the fleet{elsewhere}."], status=404)
    if address.view not in _VIEWS:
        return Page("No such page", status=404)
    try:
        return _VIEWS[address.view](site)
    except RefusedError as refusal:
        return Page("Not shown here", notes=[f"Not shown, as {refusal}."], status=403)


def _tabs(site: Site) -> list[Choice]:
    address, shows = site.address, site.exposure.shows
    hidden = {"pods", *["workloads", "pending"] * (not shows("workload")), *["cost"] * (not site.has_prices)}
    cluster = address.cluster if address.cluster in site.fleet else ""
    return [
        Choice(
            view.capitalize().replace("-", " ") or ("Overview" if cluster else "Clusters"),
            link(cluster, view),
            view == address.view,
        )
        for view in _VIEWS
        if view not in hidden
    ]


def _problems(site: Site) -> list[tuple[str, list[str], str]]:
    """The state, the causes and the remedy. Clusters that fail alike share one, and the worst come first."""
    found = [
        (name, (site.states[name], tuple(problem.cause for problem in problems), remedy))
        for name, report in site.reports.items()
        for remedy, problems in health.problems_by_remedy(report).items()
    ]
    alike = sorted(
        group(found, lambda each: each[1]).items(), key=lambda each: health.STATES.index(each[0][0])
    )
    return [
        (state, [f"{some_of([name for name, _ in members])}: {cause}" for cause in causes], remedy)
        for (state, causes, remedy), members in alike
    ]


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(ago=words.ago, counted=counted, some_of=some_of, resource_name=words.resource_name)
_templates.globals.update(version=__version__, script=_SCRIPT, link=link, HIGH=HIGH, ROWS_A_PAGE=ROWS_A_PAGE)
