"""The client of Prometheus's API, against a server on loopback that says what it was sent."""

import asyncio
import contextlib
import ssl

import pytest
import trustme
import yaml
from aiohttp import web

from exporter.cli.recommend_history import at_url
from exporter.config.loading import ConfigSource
from exporter.errors import InputError
from exporter.history import prometheus
from exporter.history.locate import WhoseQuestion
from exporter.history.prometheus import Client
from exporter.history.promql import HistoryError, LimitError, PartError, Window
from tests.kube.servers import Proxy

SECRET = "s3cr3t-t0ken"
QUESTION = WhoseQuestion(Window(0, 60), "up", "job", ["a"], ["cluster"])


def vector(*values, **more):
    result = [{"metric": {"n": str(n)}, "value": [1, value]} for n, value in enumerate(values)]
    return web.json_response(
        {"status": "success", "data": {"resultType": "vector", "result": result}, **more}
    )


@contextlib.asynccontextmanager
async def answering(*replies, tls=None):
    """Gives its URL and the requests so far. A reply of None never comes."""
    seen, waiting = [], list(replies)

    async def answer(request):
        seen.append((request.headers, await request.post(), request.get_extra_info("peercert")))
        reply = waiting.pop(0)
        return await asyncio.Future() if reply is None else reply

    app = web.Application()
    app.router.add_post("/prom/api/v1/query", answer)
    runner = web.AppRunner(app, shutdown_timeout=0.001, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"http{'s' * bool(tls)}://127.0.0.1:{runner.addresses[0][1]}/prom/", seen
    finally:
        await runner.cleanup()


@pytest.fixture
def load(tmp_path):
    def load(**section):
        (tmp_path / "kubecap.yaml").write_text(yaml.safe_dump({"prometheus": section}))
        return ConfigSource(tmp_path / "kubecap.yaml").load().prometheus

    return load


async def ask(config):
    async with Client(config) as client:
        return await client.ask(QUESTION)


async def test_it_posts_and_keeps_only_finite_values(load):
    async with answering(vector("1.5", "NaN", "+Inf", "2e3")) as (url, seen):
        series = await ask(load(url=url, headers={"X-Scope-OrgID": "team"}))
    assert series == [({"n": "0"}, 1.5), ({"n": "3"}, 2000)]
    headers, form, _ = seen[0]
    assert (headers["X-Scope-OrgID"], form["query"], form["partial_response"]) == (
        "team",
        QUESTION.promql,
        "false",
    )


async def test_credentials_come_from_files_beside_the_config(load, tmp_path):
    (tmp_path / "secret").write_text(f"\ufeff{SECRET}\r\n")
    async with answering(vector(), vector()) as (url, seen):
        await ask(load(url=url, authorization={"credentials_file": "secret"}))
        await ask(load(url=url, basic_auth={"username": "me", "password_file": "secret"}))
    sent = [headers["Authorization"] for headers, *_ in seen]
    assert sent == [f"Bearer {SECRET}", "Basic bWU6czNjcjN0LXQwa2Vu"]


async def test_tls_is_verified_and_can_be_mutual(load, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.verify_mode = ssl.CERT_OPTIONAL
    authority.configure_trust(tls)
    authority.issue_cert("prom.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("me.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    files = {"ca_file": "ca.pem", "cert_file": "me.pem", "key_file": "me.pem", "server_name": "prom.test"}
    async with answering(vector(), tls=tls) as (url, seen):
        with pytest.raises(HistoryError, match="is not trusted"):
            await ask(load(url=url))
        await ask(load(url=url, tls_config=files))
    assert seen[0][2]["subjectAltName"] == (("DNS", "me.test"),)


async def test_no_credential_crosses_a_network_in_the_clear(load, monkeypatch):
    async with Proxy(refusal=403) as proxy:
        monkeypatch.setattr(prometheus, "proxy_for", lambda _: f"http://{proxy.address}")
        with pytest.raises(HistoryError, match="use https"):
            await ask(load(url=f"http://{proxy.address}", authorization={"credentials": SECRET}))
    assert not proxy.requests


def test_the_flag_takes_no_credential_to_another_url(load):
    config = load(url="https://a.example", headers={"X-Key": SECRET}, authorization={"credentials": SECRET})
    assert at_url(config, "https://a.example/") is config
    other = at_url(config, "https://b.example")
    assert (other.url, other.headers, other.authorization) == ("https://b.example", {}, None)
    assert SECRET not in repr((config, config.authorization))


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (lambda: web.Response(status=422, text=SECRET), LimitError, "HTTP 422"),
        (lambda: None, LimitError, "in time"),
        (lambda: vector("1", warnings=[SECRET]), PartError, "incomplete"),
        (lambda: vector("1", isPartial=True), PartError, "incomplete"),
        (lambda: web.Response(status=401, text=SECRET), HistoryError, "does not accept the credentials"),
        (lambda: web.Response(status=404), HistoryError, "no /api/v1/query"),
        (lambda: web.Response(status=302, headers={"Location": "/"}), HistoryError, "redirect"),
        (lambda: web.Response(text=f"<html>{SECRET}"), HistoryError, "not that of Prometheus"),
        (lambda: web.json_response({"status": "error", "error": SECRET}), HistoryError, "not that of"),
    ],
)
async def test_a_failure_is_told_in_our_own_words_and_a_lasting_one_ends_the_asking(
    load, reply, error, words
):
    first = reply()
    async with answering(first, vector("1")) as (url, seen):
        timeout = "1s" if first is None else "1m"
        async with Client(load(url=url, timeout=timeout, authorization={"credentials": SECRET})) as client:
            with pytest.raises(HistoryError, match=words) as caught:
                await client.ask(QUESTION)
            with contextlib.suppress(HistoryError):
                await client.ask(QUESTION)
    assert caught.type is error
    assert SECRET not in str(caught.value)
    assert len(seen) == (1 if error is HistoryError else 2)


async def test_it_waits_when_told_to_but_not_for_ever(load):
    def busy(count):
        return [web.Response(status=429, headers={"Retry-After": "0"}) for _ in range(count)]

    async with answering(*busy(3), vector("1"), *busy(4)) as (url, _):
        assert await ask(load(url=url))
        with pytest.raises(HistoryError, match="too many requests"):
            await ask(load(url=url))


async def test_a_huge_reply_is_a_limit(load, monkeypatch):
    monkeypatch.setattr(prometheus, "MOST_BYTES", 1000)
    async with answering(vector(*["1"] * 100)) as (url, _):
        with pytest.raises(LimitError):
            await ask(load(url=url))


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ({"url": f"https://me:{SECRET}@prom.example"}, "no user, password or query"),
        ({"url": f"https://prom.example?key={SECRET}"}, "no user, password or query"),
        ({"url": f"prom.example:{SECRET}"}, "such as http://localhost:9090"),
        ({"headers": {"Authorization": SECRET}}, "set authorization"),
        ({"headers": {"X-Key": f"{SECRET}\nHost: x"}}, "one line"),
        ({"authorization": SECRET}, "authorization"),
        ({"authorization": {"type": f"Bearer {SECRET}"}}, "one word"),
        ({"authorization": {"credentials": SECRET}, "basic_auth": {"username": "me"}}, "only one"),
        ({"tls_config": {"cert_file": "a"}}, "go together"),
    ],
)
def test_a_mistake_in_the_config_is_named_and_not_quoted(load, section, words):
    with pytest.raises(InputError, match=words) as caught:
        load(**{"url": "https://prom.example"} | section)
    assert SECRET not in str(caught.value)
