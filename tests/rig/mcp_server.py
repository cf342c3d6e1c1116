"""An MCP server with one tool and one prompt. As a script it serves stdio."""

import json
import os
import sys
import time
from pathlib import Path


def answer(message):
    if "id" not in message:
        return None
    version = message.get("params", {}).get("protocolVersion")
    given = message.get("params", {}).get("arguments")
    seen = [os.environ.get(name) for name in ("GIT_CONFIG_KEY_0", "NO_PROXY", "FROM_DOTENV")]
    prompts = [{"name": "Triage", "arguments": [{"name": "issue", "required": True}, {"name": "note"}]}]
    if folder := os.environ.get("MCP_PROMPTS"):
        prompts += [{"name": path.name} for path in Path(folder).iterdir()]
    file = {"type": "resource", "resource": {"uri": "repo://notes.md", "text": "Text of a resource"}}
    result = {
        "initialize": {
            "protocolVersion": version,
            "capabilities": {"tools": {}, "prompts": {}},
            "serverInfo": {"name": "m", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "ping", "description": "Ping", "inputSchema": {"type": "object"}}]},
        "tools/call": {
            "content": [{"type": "text", "text": f"mcp-pong {os.environ.get('MCP_TOKEN', '')} {seen}"}, file]
        },
        "prompts/list": {"prompts": prompts},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": f"TRIAGE {given}"}}]},
    }.get(message["method"])
    if revision := os.environ.get("MCP_REVISION"):
        discovered = {"supportedVersions": [revision], "capabilities": {"tools": {}}}
        result = discovered if message["method"] == "server/discover" else result
        result = result and result | {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


if __name__ == "__main__":
    time.sleep(float(os.environ.get("MCP_DELAY", 0)))
    for line in sys.stdin:
        if reply := answer(json.loads(line)):
            print(json.dumps(reply), flush=True)
