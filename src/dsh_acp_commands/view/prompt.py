"""A prompt's blocks as dsh takes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from dsh_acp_commands.dsh.values import FilePart, ImagePart, Part, TextPart
from dsh_acp_commands.protocol import requests
from dsh_acp_commands.view.for_model import quoted

_FIRST_WORD = re.compile(r"\s*\S\S+")


class BadPrompt(Exception):
    """The message says what to change."""


@dataclass
class Prompt:
    parts: list[Part] = field(default_factory=list)
    """The user's message: text and images, in order."""
    files: list[str] = field(default_factory=list)
    """Text for the model alone, such as the bodies of attached files, which the message only mentions."""
    line: str = ""
    """The message as one line of a command."""
    typed: str = ""
    """The first block of text, if the line starts with it."""
    mentions: list[str] = field(default_factory=list)
    whole_files: dict[PurePath, str] = field(default_factory=dict)
    """The text of each file that is attached whole, which the model need not read again."""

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
        if uri.startswith("file:") and not urlsplit(uri).fragment:
            self.whole_files[_path_of(uri)] = body
        header = f"mention={quoted(self.mentions[-1])} uri={quoted(uri)}"
        self.files.append(f"<attached_file {header}>\n{body}\n</attached_file>")

    def add_link(self, uri: str, name: str, cwd: str) -> None:
        target = f"uri={quoted(uri)}"  # As the stock bridge writes it, so that threads read the same in both.
        if uri.startswith("file:") and "%" in uri:
            fragment = urlsplit(uri).fragment
            target = f"path={quoted(str(_path_of(uri)))}" + (f" at={quoted(fragment)}" if fragment else "")
        self.add_text(f"\n[resource_link name={quoted(name)} {target}]\n", in_line=self._mention(uri, cwd))

    def add_binary(self, uri: str, data: str) -> None:
        self.mentions.append(name := _path_of(uri).name or "attachment")
        self.parts.append(FilePart(name=name, data=data))

    def _mention(self, uri: str, cwd: str) -> str:
        name = _short_name(uri, cwd)
        self.mentions.append(f'@"{name}"' if re.search(r"\s", name) else f"@{name}")
        return (" " if self.line[-1:].strip() else "") + self.mentions[-1]


def read_prompt(blocks: Sequence[requests.ContentBlock], cwd: str) -> Prompt:
    prompt = Prompt()
    has_own_words = not all(isinstance(block, requests.Text) and block.is_for_the_model for block in blocks)
    for block in blocks:
        match block:
            case requests.Text(is_for_the_model=True) if has_own_words:
                prompt.files.append(block.text)
            case requests.Text():
                if not prompt.line:
                    prompt.typed = block.text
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
                    prompt.add_binary(file.uri, file.blob)
    if not prompt.line.strip() and all(isinstance(part, TextPart) for part in prompt.parts):
        raise BadPrompt("The prompt is empty. Type a message, or / for the commands.")
    return prompt


def _path_of(uri: str) -> PurePath:
    parts = urlsplit(uri)
    host = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    return PurePath(host + re.sub(r"^/(?=[A-Za-z]:)", "", unquote(parts.path)))


def _short_name(uri: str, cwd: str) -> str:
    if not uri.startswith("file:"):
        return uri
    parts, path = urlsplit(uri), _path_of(uri)
    name = path.relative_to(cwd) if path.is_relative_to(cwd) else path
    return name.as_posix() + (f"#{parts.fragment}" if parts.fragment else "")
