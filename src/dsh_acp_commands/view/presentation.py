"""How one tool call looks, from the views that the tool itself supplies."""

import itertools
import json
import os.path
import re
from collections.abc import Iterable, Sequence

from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.events import Block, Content, Diff, ToolResult, View
from dsh_acp_commands.protocol import updates as u
from dsh_acp_commands.view.markdown import clip, fence, headline

MAX_DIFF_CHARACTERS = 200_000

_KINDS: tuple[u.Kind, ...] = ("read", "edit", "delete", "move", "search", "execute", "think", "fetch")
_KIND_OF_CARD: dict[str, u.Kind] = {"terminal": "execute", "diff": "edit"}
_MCP_TOOL = re.compile("mcp__(.+?)__(.+)")


def kind_of(call: Block) -> u.Kind:
    view = call.view or View()
    if call.name == tools.PLAN:
        return "switch_mode"
    if call.name in tools.SHELLS:
        return "execute"
    return next((kind for kind in _KINDS if kind == view.kind), _KIND_OF_CARD.get(view.card, "other"))


def title_of(call: Block) -> str:
    if call.view and call.view.title:
        return clip(call.view.title, 4000) if kind_of(call) == "execute" else headline(call.view.title)
    name = call.name or "tool"
    mcp = _MCP_TOOL.fullmatch(name)
    label = f"{mcp[1]}: {mcp[2]}" if mcp else name.replace("_", " ").capitalize()
    subject = _subject(call.input)
    return headline(f"{label}: {subject}" if subject else label)


def _subject(arguments: object) -> str | None:
    """The argument that most likely says what a call without a view is about."""
    if isinstance(arguments, dict):
        return _subject([arguments.get("description"), arguments.get("question"), *arguments.values()])
    if isinstance(arguments, list):
        return next(filter(None, map(_subject, arguments)), None)
    return arguments if isinstance(arguments, str) else None


def heading_of(call: Block, cwd: str) -> u.Heading:
    places = [u.Location(absolute(place.path, cwd), place.line) for place in (call.view or View()).locations]
    raw_input = call.input if len(json.dumps(call.input)) <= MAX_DIFF_CHARACTERS else None
    return u.Heading(title_of(call), kind_of(call), places, raw_input)


def call_content(call: Block) -> list[u.CardContent]:
    """No diff yet: until the result, an overwrite cannot be told from a new file, and an edit may still fail."""
    blocks = (call.view and call.view.content) or []
    if call.name == tools.PLAN:
        return [u.Text(clip(block.text)) for block in blocks]
    return shown(blocks)


def result_content(call: Block, result: ToolResult, cwd: str) -> list[u.CardContent]:
    view = result.view or View()
    if call.name == tools.PLAN and call.view and not result.is_error:
        return call_content(call)
    if call.name in tools.SHELLS or view.card == "terminal":
        ending = f"\n[exit code {view.exit_code}]" if view.exit_code else ""
        ending = f"\n[killed by {view.signal}]" if view.signal else ending
        return [u.Text(fence(shell_output(result).rstrip("\n") + ending))]
    if result.is_error:
        return (call_content(call) if call.name == tools.PLAN else []) + shown(result.blocks)
    diffs = view.diffs if result.view else (call.view or View()).diffs
    if "Updated file" in text_of(result.blocks):
        # For an overwrite with no hunks to show, dsh falls back on the view of a new file.
        diffs = [diff for diff in diffs if diff.old_text is not None]
    if diffs:
        return [diff_content(diff, cwd) for diff in diffs]
    images = [block for block in result.blocks if block.type == "image"]
    return shown([*view.content, *images] if view.content else result.blocks)


def has_failed(result: ToolResult) -> bool:
    return result.is_error or bool(result.view and (result.view.exit_code or result.view.signal))


def shell_output(result: ToolResult) -> str:
    return clip(result.view.output if result.view and result.view.output is not None else text_of(result.blocks))


def diff_content(diff: Diff, cwd: str) -> u.Diff:
    old = diff.old_text and clip(diff.old_text, MAX_DIFF_CHARACTERS)
    new = clip(diff.new_text, MAX_DIFF_CHARACTERS)
    return u.Diff(absolute(diff.path, cwd), old, new)


def shown(blocks: Sequence[Content]) -> list[u.CardContent]:
    text = text_of(blocks)
    images = [picture(block) for block in blocks if block.attachment and block.data]
    return [*([u.Text(fence(clip(text)))] if text.strip() else []), *images]


def picture(image: Content) -> u.Image | u.Text:
    if image.data is None or image.attachment is None:
        return u.Text("[image]")
    return u.Image(image.attachment["mediaType"], image.data)


def text_of(blocks: Sequence[Content]) -> str:
    return "\n".join(block.text for block in blocks if block.type == "text")


def absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))  # noqa: PTH118


def lines_in_common(one: Iterable[str], other: Iterable[str]) -> int:
    """At the start."""
    return sum(itertools.takewhile(bool, map(str.__eq__, one, other)))
