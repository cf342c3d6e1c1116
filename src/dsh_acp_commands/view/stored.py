"""A stored message as the blocks that the editor sent. docs/formats.md has the conventions."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.dsh.events import Block
from dsh_acp_commands.protocol import updates as u
from dsh_acp_commands.view.markdown import clip
from dsh_acp_commands.view.presentation import picture

_QUOTED = r'("(?:[^"\\]|\\.)*")'
_LINK = re.compile(rf"\n?\[resource_link name={_QUOTED} (?:uri={_QUOTED}|path={_QUOTED}(?: at={_QUOTED})?)\]\n?")
_FILE = re.compile(rf"<attached_file mention={_QUOTED} uri={_QUOTED}>\n(.*)\n</attached_file>", re.DOTALL)


def stored_files(blocks: Sequence[Block]) -> list[tuple[str, u.File]]:
    """Each attached file's mention, and the block that the editor sent."""
    found = (_FILE.fullmatch(block.text) for block in blocks)
    return [(_unquote(file[1]), u.File(_unquote(file[2]), clip(file[3]))) for file in found if file]


def stored_message(blocks: Sequence[Block], files: list[tuple[str, u.File]]) -> Iterator[u.Block]:
    """The blocks of a stored message, with files and links where they were. Takes the files that it places."""
    for block in blocks:
        if block.type == "image":
            yield picture(block)
            continue
        if block.type == "file":
            name = str((block.attachment or {}).get("name") or "file")
            yield u.FileLink(_uri_of(block.path), name) if block.path else u.Text(f"[{name}]")
            continue
        text = block.text
        while files and files[0][0] in text:
            mention, resource = files.pop(0)
            before, _, text = text.partition(mention)
            yield from (*_with_links(before), resource)
        yield from _with_links(text)


def _with_links(text: str) -> Iterator[u.Block]:
    pieces = _LINK.split(text)
    for index in range(0, len(pieces), 5):
        if pieces[index]:
            yield u.Text(pieces[index])
        if link := pieces[index + 1 : index + 5]:
            name, uri, path, fragment = (part and _unquote(part) for part in link)
            yield u.FileLink(name=name, uri=uri or _uri_of(path or "") + (f"#{fragment}" if fragment else ""))


def _uri_of(path: str) -> str:
    return Path(path).as_uri() if Path(path).is_absolute() else path


def _unquote(quoted: str) -> str:
    try:
        return str(json.loads(quoted))
    except ValueError:  # The user typed something that only looks like a marker.
        return quoted
