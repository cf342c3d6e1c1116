"""Prompt blocks, MCP servers and other things that several tests send."""

import base64
import contextlib
import json
import struct
import sys
import tarfile
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from markdown_it import MarkdownIt

from rig import mcp_server


def png():
    def chunk(tag, data):
        return struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))

    header, pixels = struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0), zlib.compress((b"\0" + b"\xff\0\0" * 16) * 16)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def image():
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png()).decode()}


def resource(path, text):
    return {"type": "resource", "resource": {"uri": path.as_uri(), "text": text}}


def link(path):
    return {"type": "resource_link", "name": path.name, "uri": path.as_uri()}


def stdio_server(name, command=sys.executable, **env):
    variables = [{"name": key, "value": value} for key, value in env.items()]
    return {"name": name, "command": command, "args": [mcp_server.__file__], "env": variables}


@contextlib.contextmanager
def http_server(name, token, forgets=None):
    """While `forgets` is set it knows no session, as after a restart, until a client starts a new one."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if forgets and message["method"] == "initialize":
                forgets.clear()
            if forgets and forgets.is_set():
                return self.send_error(404)
            answer = mcp_server.answer(message)
            body = json.dumps(answer).encode() if answer else b""
            self.send_response(401 if self.headers["authorization"] != f"Bearer {token}" else 200 if answer else 202)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        headers = [{"name": "Authorization", "value": f"Bearer {token}"}]
        yield {"type": "http", "name": name, "url": f"http://127.0.0.1:{server.server_port}/mcp", "headers": headers}
        server.shutdown()


def add_skill(folder, name):
    skill = folder / ".agents" / "skills" / name
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Does {name}\n---\nBODY_OF_{name}\n")


def rendered(markdown):
    """The text that a reader sees. What Markdown takes for markup or HTML is gone from it."""
    blocks = MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(markdown)
    visible = ("text", "code_inline", "fence")
    lines = ("".join(t.content if t.type in visible else "" for t in block.children or [block]) for block in blocks)
    return "\n".join(filter(None, lines))


def diffs(card):
    return [item for item in card["content"] if item["type"] == "diff"]


def card_text(card):
    return "\n\n".join(item["content"].get("text", "") for item in card["content"] if item["type"] == "content")


def unpack(sample, folder):
    with tarfile.open(sample) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # Debian 12's Python has no filters.
        archive.extractall(folder)
