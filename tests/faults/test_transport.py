"""Where HTTP libraries have defaults that would hurt."""

from types import SimpleNamespace

import pytest

from tests.faults.follower import small_world
from tests.support.simulator import answer, refuse, running_pod
from tests.support.waiting import eventually


def test_compressed_lists_are_read(east, follow):
    async def compressed(request, handler):
        response = await handler(request)
        response.enable_compression()
        return response

    east.inject(compressed, verb="list")
    follow(east).requests(1)
    assert "gzip" in east.calls("pods", "list")[0].headers["Accept-Encoding"]


def test_a_redirect_is_not_followed(east, west, follow):
    east.inject(answer(302, b"", Location=f"{west.url}/api/v1/pods"))
    follow(east, user={"token": "for-east-only"}).down("bad_response")
    assert west.calls() == []


def test_a_failed_tls_handshake_is_named_as_such(east, follow):
    not_tls = SimpleNamespace(name="east", url=east.url.replace("http:", "https:"))
    follow(not_tls).down("tls")


def test_more_watches_than_a_shared_pool_would_hold_all_run(simulate, follow):
    clusters = [simulate(small_world(f"member-{index}")) for index in range(60)]
    exporter = follow(*clusters, interval="1s")
    eventually(lambda: all(each.watching("pods") and each.watching("nodes") for each in clusters))
    clusters[-1].world.put(running_pod("second", "2"))
    exporter.requests(3, "member-59")


@pytest.mark.parametrize("code", [200, 401, 500])
def test_a_token_that_the_server_echoes_reaches_no_log_or_page(east, follow, code):
    east.inject(refuse(code, "bad header: Bearer hunter2-secret"))
    exporter = follow(east, user={"token": "hunter2-secret"})
    eventually(exporter.errors)
    assert east.calls()[0].headers["Authorization"] == "Bearer hunter2-secret"
    assert "hunter2" not in exporter.log + exporter.get("/").text + exporter.scrape().text
