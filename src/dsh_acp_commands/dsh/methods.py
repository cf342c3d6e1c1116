"""The calls that the plugin serves. A test holds this list equal to the plugin's own."""

from typing import Literal

Method = Literal[
    "abort",
    "answer",
    "audit",
    "awaitServers",
    "close",
    "command",
    "commandNames",
    "configure",
    "contract",
    "exportLog",
    "hello",
    "history",
    "key",
    "list",
    "namingEvents",
    "open",
    "ping",
    "prompt",
    "read",
    "readImage",
    "recordCommand",
    "refresh",
    "release",
    "remove",
    "sandboxFault",
    "settle",
    "stop",
    "storeKey",
]
