"""`kubecap check` on simulated clusters."""

from tests.support.manifests import node

TYPE = "node.kubernetes.io/instance-type"


def test_nodes_with_no_price_and_prices_with_no_node_are_named(kubecap, fleet, tmp_path):
    east, west = fleet
    east.world.put(node("a", labels={TYPE: "small"}), node("b", labels={TYPE: "unlisted"}))
    west.world.put(node("c", labels={TYPE: "large"}))
    (tmp_path / "config.yaml").write_text("prices: {instance_types: {small: 1, large: 2, typo: 3}}")
    checked = kubecap("check", "--all-contexts", "--config.file=config.yaml")
    assert checked.returncode == 0
    assert checked.stderr.splitlines() == [
        "Note: prices: east: no price for b: unlisted (on-demand) is not in instance_types",
        "Note: prices: no node has these listed instance types: typo",
    ]
