"""An MCP server with one tool. As a script it serves stdio."""

import json
import os
import sys
import time


def answer(message):
    if "id" not in message:
        return None
    version = message.get("params", {}).get("protocolVersion")
    result = {
        "initialize": {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "m", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "ping", "description": "Ping", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"mcp-pong {os.environ.get('MCP_TOKEN', '')}"}]},
    }.get(message["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


if __name__ == "__main__":
    time.sleep(float(os.environ.get("MCP_DELAY", 0)))
    for line in sys.stdin:
        if reply := answer(json.loads(line)):
            print(json.dumps(reply), flush=True)
