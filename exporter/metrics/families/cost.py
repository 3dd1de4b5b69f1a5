"""What nodes and pods cost."""

from exporter.metrics.family import Family
from exporter.metrics.view import View

FAMILIES: list[Family[View]] = []
