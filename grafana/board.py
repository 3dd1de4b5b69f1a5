"""What every dashboard has around its panels: variables, rows and links."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.models import dashboard as models

from grafana.panels import DATASOURCE, Panel
from grafana.promql import CLUSTER


def _variable(name: str, query: str) -> builders.QueryVariable:
    return (
        builders.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(query)
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


def some_of(name: str, query: str) -> builders.QueryVariable:
    """A multiple choice that starts at its first value."""
    return _variable(name, query).multi(multi=True)


def all_of(name: str, query: str) -> builders.QueryVariable:
    """A multiple choice that starts at All."""
    everything = models.VariableOption(text="All", value="$__all")
    return some_of(name, query).include_all(include_all=True).all_value(".*").current(everything)


def resource_picker(query: str) -> builders.QueryVariable:
    return _variable("resource", query).current(models.VariableOption(text="cpu", value="cpu"))


def label_picker(name: str, query: str, preferred: str) -> builders.QueryVariable:
    """One of the exported labels, or `namespace`. Without the preferred one, Grafana takes the first."""
    current = models.VariableOption(text=preferred, value=preferred)
    return (
        _variable(name, query)
        .label(f"{name.capitalize()} label")
        .regex("/^(?:label_.+|namespace)$/")
        .current(current)
    )


def link(name: str, *labels: str, keep: Sequence[str] = ("resource",)) -> str:
    """The address of a dashboard, narrowed to these labels of a table's row, with the variables to `keep`."""
    narrowed = [
        f"var-{'cluster' if label == CLUSTER else label}=${{__data.fields.{label}:percentencode}}"
        for label in labels
    ]
    kept = [f"${{{each}:queryparam}}" for each in ("datasource", *keep)]
    # The other dashboards look further back than the one that links to them.
    kept += ["${__url_time_range}"] * (name in {"cluster", "teams"})
    return f"/d/kubecap-{name}?{'&'.join(narrowed + kept)}"


def board(
    name: str,
    description: str,
    variables: Sequence[builders.QueryVariable],
    rows: Mapping[str, Sequence[Panel]],
    since: str = "24h",
) -> models.Dashboard:
    siblings = (
        builders.DashboardLink("kubecap")
        .type(models.DashboardLinkType.DASHBOARDS)
        .tags(["kubecap"])
        .include_vars(include_vars=True)
        .keep_time(keep_time=True)
        .placement(None)  # type: ignore[arg-type]  # the SDK's default hides the links in a menu
    )
    dashboard = (
        builders.Dashboard(f"kubecap / {name.capitalize()}")
        .uid(f"kubecap-{name}")
        .description(description)
        .tags(["kubecap"])
        .time(f"now-{since}", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(siblings)
        .variables(
            [builders.DatasourceVariable("datasource").label("Data source").type("prometheus"), *variables]
        )
    )
    ids = count(1)
    for title, panels in rows.items():
        dashboard.with_row(builders.Row(title).id(next(ids)))
        for panel in panels:
            dashboard.with_panel(panel.id(next(ids)).datasource(DATASOURCE))
    return dashboard.build()
