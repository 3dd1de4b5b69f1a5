"""The kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, prometheus
from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.builders import stat as stats
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.builders import text as texts
from grafana_foundation_sdk.builders import timeseries as graphs
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.looks import AMOUNT, Look
from grafana.promql import CLUSTER

DATASOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
UNKNOWN = "\N{EN DASH}"

Panel = stats.Panel | tables.Panel | graphs.Panel | texts.Panel


@dataclass(frozen=True)
class Column:
    title: str
    query: str
    look: Look = AMOUNT


def _target(index: int, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[index]).datasource(DATASOURCE).expr(query)


def _properties(settings: Mapping[str, object]) -> list[models.DynamicConfigValue]:
    return [models.DynamicConfigValue(name, value) for name, value in settings.items()]


def text(title: str, markdown: str) -> Panel:
    return texts.Panel().title(title).content(markdown).span(24).height(3)


def stat(  # noqa: PLR0913 - a panel's settings
    title: str, description: str, query: str, look: Look = AMOUNT, *, width: int = 3, named_by: str = ""
) -> Panel:
    """One figure, or one for each value of the label `named_by`."""
    target = _target(0, query).instant()
    neutral = [models.Threshold(color="text")]
    return (
        stats.Panel()
        .title(title)
        .description(description)
        .span(width)
        .height(4)
        .with_target(target.legend_format("{{" + named_by + "}}") if named_by else target)
        .text_mode(styles.BigValueTextMode.VALUE_AND_NAME if named_by else styles.BigValueTextMode.VALUE)
        .wide_layout(wide_layout=False)
        .justify_mode(styles.BigValueJustifyMode.CENTER)
        .unit(look.unit)
        # With no data there is no field to override, and Grafana's own default is green.
        .no_value(UNKNOWN)
        .thresholds(builders.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(neutral))
        .override_by_query("A", _properties(look.settings()))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def graph(  # noqa: PLR0913 - a panel's settings
    title: str,
    description: str,
    lines: Mapping[str, str],
    look: Look = AMOUNT,
    *,
    width: int = 12,
    height: int = 8,
) -> Panel:
    """Queries over time, each under its legend."""
    legend = (
        common.VizLegendOptions()
        .show_legend(show_legend=True)
        .display_mode(styles.LegendDisplayMode.LIST)
        .placement(styles.LegendPlacement.BOTTOM)
    )
    tooltip = (
        common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
    )
    targets = [_target(n, query).range().legend_format(name) for n, (name, query) in enumerate(lines.items())]
    return (
        graphs.Panel()
        .title(title)
        .description(description)
        .span(width)
        .height(height)
        .targets([*targets])
        .unit(look.unit)
        .min(0)
        .line_width(2)
        .show_points(styles.VisibilityMode.NEVER)
        .legend(legend)
        .tooltip(tooltip)
    )


@dataclass(frozen=True)
class Rows:
    """The labels that name a table's rows, the column that orders them, and where a row's labels link to."""

    labels: Sequence[str]
    highest_first: str
    links: Mapping[str, str] | None = None
    described_by: str | None = None  # an info query, which brings labels and no column of its own
    note: tuple[str, str] | None = None  # a label for the last column, and the query that brings it
    only: str = ""  # a clause, such as `and on (pool) …`, that the rows must pass
    height: int = 9


# In pixels. Other columns share the rest, and a least width would push the last of them out of view.
_WIDTHS = {"node": 280, "workload": 200, "resource": 200, "source": 190}
_WIDTHS |= {"instance": 160, "withheld": 160, "no_forecast": 160}


def _heading(label: str) -> str:
    return {CLUSTER: "Cluster", "workload_kind": "Kind"}.get(label, label.replace("_", " ").capitalize())


def table(title: str, description: str, rows: Rows, columns: Sequence[Column], width: int = 24) -> Panel:
    notes = dict([rows.note] if rows.note else [])
    queries = [f"({each.query}) {rows.only}" if rows.only else each.query for each in columns]
    queries += filter(None, [rows.described_by, *notes.values()])
    # Grafana names a value column after its query only when there are several.
    values = [f"Value #{ascii_uppercase[n]}" if len(queries) > 1 else "Value" for n in range(len(columns))]
    shown = [*rows.labels, *values, *notes]
    panel = (
        tables.Panel()
        .title(title)
        .description(description)
        .span(width)
        .height(rows.height)
        .targets(
            [_target(n, query).instant().format(PromQueryFormat.TABLE) for n, query in enumerate(queries)]
        )
        .unit("none")
        .no_value(UNKNOWN)
        .min_width(90)
        .sort_by([common.TableSortByFieldState().display_name(rows.highest_first).desc(desc=True)])
    )
    for name, options in (
        ("merge", {}),
        ("filterFieldsByName", {"include": {"names": shown}}),
        ("organize", {"indexByName": {name: n for n, name in enumerate(shown)}}),
    ):
        panel.with_transformation(models.DataTransformerConfig(name, options=options))
    for label in (*rows.labels, *notes):
        # Without the string unit, Grafana would format a namespace called 007 as a number.
        settings: dict[str, object] = {"displayName": _heading(label), "unit": "string"}
        if width_of_label := _WIDTHS.get(label):
            settings["custom.width"] = width_of_label
        if rows.links and label in rows.links:
            settings["links"] = [{"title": "Look closer", "url": rows.links[label]}]
        panel.override_by_name(label, _properties(settings))
    for value, column in zip(values, columns, strict=True):
        cell: dict[str, object] = {
            "displayName": column.title,
            "custom.cellOptions": {"type": column.look.cell, "mode": "basic"},
        }
        if len(column.title) > 11:
            cell["custom.width"] = 9 * len(column.title)
        panel.override_by_name(value, _properties(cell | column.look.settings()))
    return panel.color_scheme(builders.FieldColor().mode(models.FieldColorModeId.THRESHOLDS))
