"""Prints in colour. Only our own styles reach the terminal as control characters."""

import sys
from collections.abc import Iterable
from typing import IO, cast

import rich.console
from markdown_it import MarkdownIt
from rich.markdown import Markdown
from rich.segment import Segment

from dsh_acp_commands.cli.terminal import Output, printable


class Console(rich.console.Console):
    def __init__(self, *, stderr: bool = False, quiet: bool = False) -> None:
        stream = sys.stderr if stderr else sys.stdout
        file = Output(stream.stream if isinstance(stream, Output) else stream, escapes=False)
        super().__init__(file=cast(IO[str], file), soft_wrap=True, quiet=quiet, markup=False, highlight=False)

    def render(
        self, renderable: rich.console.RenderableType, options: rich.console.ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)

    def print_markdown(self, text: str) -> None:
        """rich would drop whatever looks like HTML and cut a table's cells short, so both stay text."""
        markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
        markdown.parsed = MarkdownIt("commonmark", {"html": False}).parse(printable(text))
        for token in (child for block in markdown.parsed for child in block.children or []):
            if token.type == "softbreak":
                token.type = "hardbreak"
        self.print(markdown, soft_wrap=False, overflow="fold")
