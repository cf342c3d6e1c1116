"""A prompt's blocks as dsh takes them, and back again for a replay."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from dsh_acp_commands.dsh.events import Block
from dsh_acp_commands.dsh.records import ImagePart, Part, TextPart, ThreadState
from dsh_acp_commands.protocol import requests
from dsh_acp_commands.protocol import updates as u
from dsh_acp_commands.view.markdown import clip
from dsh_acp_commands.view.presentation import picture

# dsh compacts at four fifths of the window, and cannot compact the one message that it is answering.
MAX_SHARE_OF_CONTEXT = 0.75

_FIRST_WORD = re.compile(r"\s*\S\S+")
_QUOTED = r'("(?:[^"\\]|\\.)*")'
_LINK = re.compile(rf"\n?\[resource_link name={_QUOTED} uri={_QUOTED}\]\n?")
_FILE = re.compile(rf"<attached_file mention={_QUOTED} uri={_QUOTED}>\n(.*)\n</attached_file>", re.DOTALL)


class BadPrompt(Exception):
    """The message says what to change."""


@dataclass
class Prompt:
    parts: list[Part] = field(default_factory=list)
    """The user's message: text and images, in order."""
    files: list[str] = field(default_factory=list)
    """The bodies of attached files, which the message only mentions."""
    line: str = ""
    """The message as one line of a command."""
    mentions: list[str] = field(default_factory=list)

    @property
    def images(self) -> list[ImagePart]:
        return [part for part in self.parts if isinstance(part, ImagePart)]

    def add_text(self, text: str, *, in_line: str | None = None) -> None:
        self.line += text if in_line is None else in_line
        if self.parts and isinstance(last := self.parts[-1], TextPart):
            last.text += text
        elif text:
            self.parts.append(TextPart(text=text))

    def add_image(self, media_type: str, data: str) -> None:
        self.parts.append(ImagePart(media_type=media_type, data=data))

    def add_file(self, uri: str, body: str, cwd: str) -> None:
        self.add_text(self._mention(uri, cwd))
        header = f"mention={_quote(self.mentions[-1])} uri={_quote(uri)}"
        self.files.append(f"<attached_file {header}>\n{body}\n</attached_file>")

    def add_link(self, uri: str, name: str, cwd: str) -> None:
        # As the stock bridge writes it, so that threads read the same in both.
        self.add_text(f"\n[resource_link name={_quote(name)} uri={_quote(uri)}]\n", in_line=self._mention(uri, cwd))

    def _mention(self, uri: str, cwd: str) -> str:
        name = _short_name(uri, cwd)
        self.mentions.append(f'@"{name}"' if re.search(r"\s", name) else f"@{name}")
        return (" " if self.line[-1:].strip() else "") + self.mentions[-1]


def read_prompt(blocks: Sequence[requests.ContentBlock], cwd: str) -> Prompt:
    prompt = Prompt()
    for block in blocks:
        match block:
            case requests.Text():
                # A block's end also ends a command's name: some editors add their own text as the next block.
                ends_name = _FIRST_WORD.fullmatch(prompt.line) and block.text[:1].strip()
                prompt.add_text(block.text, in_line=f" {block.text}" if ends_name else None)
            case requests.Media(type="image"):
                prompt.add_image(block.mime_type, block.data)
            case requests.Media():
                raise BadPrompt("dsh cannot take audio. Send text, images or files.")
            case requests.ResourceLink():
                prompt.add_link(block.uri, block.name, cwd)
            case requests.Resource(resource=file):
                if file.text is not None:
                    prompt.add_file(file.uri, file.text, cwd)
                elif file.mime_type and file.mime_type.startswith("image/"):
                    prompt.add_image(file.mime_type, file.blob)
                else:
                    raise BadPrompt(f"{file.uri} is neither text nor an image. Name its path in the message instead.")
    if not prompt.line.strip() and not prompt.images:
        raise BadPrompt("The prompt is empty. Type a message, or / for the commands.")
    return prompt


def check_fits(prompt: Prompt, state: ThreadState) -> None:
    """A message that the model rejects would stay in the thread, and fail every turn after it."""
    model = state.route.model
    if prompt.images and "image" not in state.model.modalities:
        raise BadPrompt(f"The model {model} cannot see images. Pick one that can, or remove the image.")
    tokens = sum(map(_estimate_tokens, [prompt.line, *prompt.files]))
    if state.model.context_window and tokens > (limit := int(state.model.context_window * MAX_SHARE_OF_CONTEXT)):
        raise BadPrompt(
            f"The prompt is too big: about {tokens:,} tokens, where {model} takes {limit:,} in one message. "
            "Nothing was sent. Save the text in a file and ask the agent to read the parts it needs."
        )


def _estimate_tokens(text: str) -> int:
    """DeepSeek's rule of thumb: 0.3 tokens for an English character, 0.6 for a Chinese one."""
    ascii_count = len(text.encode("ascii", "ignore"))
    return int(0.3 * ascii_count + 0.6 * (len(text) - ascii_count))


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
        text = block.text
        while files and files[0][0] in text:
            mention, resource = files.pop(0)
            before, _, text = text.partition(mention)
            yield from (*_with_links(before), resource)
        yield from _with_links(text)


def _with_links(text: str) -> Iterator[u.Block]:
    pieces = _LINK.split(text)
    for index in range(0, len(pieces), 3):
        if pieces[index]:
            yield u.Text(pieces[index])
        if link := pieces[index + 1 : index + 3]:
            yield u.FileLink(name=_unquote(link[0]), uri=_unquote(link[1]))


def _short_name(uri: str, cwd: str) -> str:
    if not uri.startswith("file:"):
        return uri
    parts = urlsplit(uri)
    host = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    path = PurePath(host + re.sub(r"^/(?=[A-Za-z]:)", "", unquote(parts.path)))
    name = path.relative_to(cwd) if path.is_relative_to(cwd) else path
    return name.as_posix() + (f"#{parts.fragment}" if parts.fragment else "")


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquote(quoted: str) -> str:
    try:
        return str(json.loads(quoted))
    except ValueError:  # The user typed something that only looks like a marker.
        return quoted
