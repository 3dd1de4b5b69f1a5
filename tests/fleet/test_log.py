from tests.faults.follower import FollowerProcess, small_world
from tests.support.simulator import Simulator, running_pod


def test_an_unreadable_object_is_named_once(start):
    with Simulator(small_world()) as east:
        exporter = start(FollowerProcess, east)
        east.world.put(running_pod("odd", "1K"))
        exporter.shows("kubecap_cluster_unreadable_objects", 1)
        east.world.put(running_pod("second", "2"))
        exporter.requests(3)
    assert len(exporter.lines("cannot read shop/odd in pods")) == 1
