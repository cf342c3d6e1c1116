"""The editor's MCP servers as settings for dsh's client. One that cannot be used is named, and blocks nothing."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field

from pydantic import ValidationError

from dsh_acp_commands.dsh.values import McpStatus
from dsh_acp_commands.protocol import requests
from dsh_acp_commands.wire.transport import Json


@dataclass
class McpServers:
    entries: list[object] = field(default_factory=list)
    """As the editor gave them."""
    configs: list[Json] = field(default_factory=list)
    unusable: list[McpStatus] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)


def read_servers(entries: list[object], cwd: str) -> McpServers:
    servers = McpServers(entries)
    for number, entry in enumerate(entries, 1):
        fields = entry if isinstance(entry, dict) else {}
        name = str(fields.get("name") or f"server {number}")
        try:
            config = _config(fields, cwd) | {"serverName": _tool_prefix(name), "label": name}
            if any(other["serverName"] == config["serverName"] for other in servers.configs):
                raise ValueError("Another server has the same name.")
        except ValidationError as error:
            problem = error.errors()[0]
            reason = f"Its settings are wrong at {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
            servers.unusable.append(McpStatus(name=name, label=name, state="failed", error=reason))
        except ValueError as error:
            servers.unusable.append(McpStatus(name=name, label=name, state="failed", error=str(error)))
        else:
            servers.configs.append(config)
            servers.secrets += _secrets_in(config)
    return servers


def _config(fields: Json, cwd: str) -> Json:
    match fields.get("type") or "stdio":
        case "stdio":
            stdio = requests.StdioServer.model_validate(fields)
            env = {variable.name: variable.value for variable in stdio.env}
            return {"transport": "stdio", "command": stdio.command, "args": stdio.args, "env": env, "cwd": cwd}
        case "http":
            http = requests.HttpServer.model_validate(fields)
            headers = {header.name: header.value for header in http.headers}
            return {"transport": "streamable-http", "url": http.url, "headers": headers}
        case other:
            raise ValueError(f"dsh does not support the transport {other}. Use stdio or HTTP.")


def _secrets_in(config: Json) -> list[str]:
    in_url = re.findall(r"(?<==)[^&#]+|(?<=:)[^:@/]+(?=@)", config.get("url", ""))
    return [*config.get("env", {}).values(), *config.get("headers", {}).values(), *in_url]


def _tool_prefix(name: str) -> str:
    """The same as the stock bridge's, so that a thread's tools keep their names in both."""
    if re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
        return name
    slug = re.sub(r"[^A-Za-z0-9_-]+", "_", unicodedata.normalize("NFKD", name)).strip("_")[:20]
    return f"{slug or 'server'}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
