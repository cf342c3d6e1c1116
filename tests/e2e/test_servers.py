"""Local model servers, company networks and MCP servers."""

import os
import socket
import ssl
import threading

import psutil
import pytest
import trustme

from rig.chat import Chat
from rig.client import RpcError, eventually
from rig.model import call, say
from rig.platforms import SHELL, WINDOWS, not_on_windows
from rig.project import files
from rig.samples import http_server, stdio_server
from rig.socks import socks_proxy


@pytest.fixture
def world(world):
    world.needs = ["providers"]
    return world


def by_hand(world, **providers):
    entries = {name: entry | {"apiKeyEnv": "DEEPSEEK_API_KEY"} for name, entry in providers.items()}
    world.patch({"id": "llm-pi-ai", "config": {"providers": entries}})


@not_on_windows("its store of certificates has no stand-in")
def test_a_certificate_that_the_system_trusts_is_trusted_and_another_is_named(world):
    def signed_by(authority):
        authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        return Chat(tls)

    (company := trustme.CA()).cert_pem.write_to_path(store := world.root / "store.pem")
    world.env["SSL_CERT_FILE"] = str(store)
    with signed_by(company) as trusted, signed_by(trustme.CA()) as unknown:
        by_hand(world, trusted=trusted.provider(), unknown=unknown.provider())
        thread = world.open("--provider", "trusted")
        assert thread.prompt("hi").text == "chat-pong"
        thread.prompt("/model unknown/small")
        with pytest.raises(RpcError, match=r"certificate.*NODE_EXTRA_CA_CERTS"):
            thread.prompt("hi")
        assert not unknown.visits


@not_on_windows("it needs a named pipe in the file system")
def test_a_slow_store_of_certificates_does_not_hold_up_the_start(world):
    os.mkfifo(slow := world.root / "slow.pem")
    world.env["SSL_CERT_FILE"] = str(slow)
    assert world.open().prompt("hi").text == "pong"


@pytest.mark.parametrize(("variable", "scheme"), [("ALL_PROXY", "socks5h"), ("http_proxy", "socks5")])
def test_a_socks_proxy_serves_the_model_and_pages_and_commands_get_the_users_own_variables(
    world, chat, variable, scheme
):
    world.needs = ["providers", "web"]
    with socks_proxy(chat.port) as (address, asked):
        world.env[variable] = f"{scheme}://{address}"
        by_hand(world, office=chat.provider(baseURL="http://model.invalid/v1"))
        line = f'echo "$env:{variable} $env:HTTPS_PROXY." > seen'.replace("env:", "env:" * WINDOWS)
        chat.calls = [("web_fetch", {"url": "http://page.invalid/"}), (SHELL, {"command": line, "description": "Look"})]
        assert world.open("--provider", "office").prompt("hi").text == "chat-pong"
    assert set(asked) == {"model.invalid", "page.invalid"} and f"{world.env[variable]} ." in files(world.work)["seen"]


def test_a_range_in_no_proxy_is_honoured(world, chat, monkeypatch):
    """Loopback is always direct, so the server listens on another address of this machine."""
    own = (each.address for found in psutil.net_if_addrs().values() for each in found if each.family == socket.AF_INET)
    if not (address := next((each for each in own if not each.startswith("127.")), None)):
        pytest.skip("this machine has loopback alone")
    monkeypatch.setattr(Chat, "host", address)
    with Chat() as server:
        by_hand(world, office=server.provider())
        world.env |= {"HTTP_PROXY": chat.origin, "NO_PROXY": f"a.test, {address}/24"}
        assert world.open("--provider", "office").prompt("hi").text == "chat-pong" and not chat.visits


def test_a_request_that_would_be_cut_is_not_sent(world, chat):
    by_hand(world, small=chat.provider(models=[{"id": "small", "contextWindow": 4096}]))
    with pytest.raises(RpcError, match=r"Nothing was sent.*4,096"):
        world.open("--provider", "small").prompt("hi")
    assert not chat.visits


def test_a_server_of_the_revision_that_has_no_ping_is_connected(client):
    thread = client.new(mcpServers=[stdio_server("modern", MCP_REVISION="2026-07-28")])
    assert "`modern`: connected" in thread.prompt("/mcp").text


def test_an_http_server_gives_its_resources_comes_back_after_a_restart_or_has_its_sign_in_explained(client, model):
    def ping():
        model.script([call("mcp__web__ping")], [say("ok")])
        return thread.prompt("go").cards[0]["status"] == "completed"

    with http_server("web", "token", restarted := threading.Event()) as web:
        thread = client.new(mcpServers=[web, web | {"name": "locked", "headers": []}])
        assert ping() and "repo://notes.md:\\nText of a resource" in model.last()
        assert "mcp-remote" in thread.updates().text and thread.prompt("/mcp").text.count("mcp-remote") == 1
        restarted.set()
        assert not ping() and eventually(lambda: not restarted.is_set()) and eventually(ping)
        thread.request("session/close")
