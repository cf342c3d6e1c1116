"""Local model servers, company networks and MCP servers."""

import ssl
import threading

import pytest
import trustme

from rig.chat import Chat
from rig.client import RpcError, eventually
from rig.model import call, say
from rig.platforms import not_on_windows
from rig.samples import http_server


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


def test_a_proxy_variable_that_dsh_does_not_follow_is_named(world):
    """The request for that address goes to the proxy, which is on loopback."""
    with Chat() as proxy:
        by_hand(world, office=proxy.provider(baseURL="http://192.0.2.10/v1"))
        world.env |= {"HTTP_PROXY": proxy.origin, "NO_PROXY": "192.0.2.0/24"}
        assert "Add 192.0.2.10 itself" in world.run("--provider", "office", "doctor").stdout
        thread = world.open("--provider", "office")
        with pytest.raises(RpcError):
            thread.prompt("hi")
        assert "Add 192.0.2.10 itself" in thread.updates().text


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
