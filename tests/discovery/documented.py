"""The YAML examples of docs/clusters.md, so that tests run what readers copy."""

import re

import yaml

from tests.support.tools import ROOT

EXAMPLES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)


def rules_of(role):
    examples = map(yaml.safe_load, EXAMPLES)
    return next(each["rules"] for each in examples if each.get("metadata", {}).get("name") == role)


def scrape_configs(address):
    example = next(each for each in EXAMPLES if each.startswith("scrape_configs"))
    return yaml.safe_load(example.replace("127.0.0.1:19817", address))["scrape_configs"]
