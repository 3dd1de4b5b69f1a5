"""Every family of a cluster, by topic. This feeds both /metrics and the tables of docs/metrics.md."""

from exporter.metrics.families import (
    balance,
    cost,
    coverage,
    growth,
    health,
    info,
    measures,
    placement,
    quotas,
)

TOPICS = {
    "measures": measures.FAMILIES,
    "info": info.FAMILIES,
    "placement": placement.FAMILIES,
    "growth": growth.FAMILIES,
    "quotas": quotas.FAMILIES,
    "cost": cost.FAMILIES,
    "balance": balance.FAMILIES,
    "coverage": coverage.FAMILIES,
    "health": health.FAMILIES,
}

FAMILIES = [family for families in TOPICS.values() for family in families]
