"""How one tool call looks, from the views that the tool itself supplies."""

import json
import os.path
import re
from collections.abc import Sequence

from dsh_acp_commands.dsh import tools, wording
from dsh_acp_commands.dsh.events import Block, Content, Diff, ToolResult, View
from dsh_acp_commands.protocol import updates as u
from dsh_acp_commands.view import forms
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


def title_of(call: Block, cwd: str) -> str:
    if call.view and call.view.title and kind_of(call) == "execute":
        return clip(call.view.title, 4000)
    if call.view and call.view.title:
        return headline(call.view.title.replace(" " + os.path.join(cwd, ""), " "))  # noqa: PTH118
    if call.name == tools.ASK:
        return "Question"  # Its content has the question itself.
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
    places = [
        # A view is made from arguments that nobody has checked yet.
        u.Location(
            absolute(place.path, cwd), place.line if place.line is not None and 0 <= place.line < 2**31 else None
        )
        for place in (call.view or View()).locations
    ]
    raw_input = call.input if len(json.dumps(call.input)) <= MAX_DIFF_CHARACTERS else None
    return u.Heading(title_of(call, cwd), kind_of(call), places, raw_input)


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
        code, signal = ending_of(call.name, result) or (None, None)
        body, notes = shell_output(result)
        ending = f"[killed by {signal}]" if signal and "[stopped]" not in notes else code and f"[exit code {code}]"
        return [u.Text(fence("\n".join(filter(None, [body.rstrip("\n"), *notes, ending or ""]))))]
    if result.awaits_user:
        return []  # An editor folds a card, so the question follows it as text.
    if call.name == tools.ASK and (questions := forms.asked_in(call.input, text_of(result.blocks))):
        return [u.Text(questions)]
    if result.is_error:
        return (call_content(call) if call.name == tools.PLAN else []) + shown(result.blocks)
    if diffs := diffs_of(call, result, cwd):
        return [*diffs]
    images = [block for block in result.blocks if block.type == "image"]
    return shown([*view.content, *images] if view.content else result.blocks)


def ending_of(name: str | None, result: ToolResult) -> wording.Ending | None:
    """None unless the call ran a command that has ended. dsh's own view takes any text without a mark for success."""
    if name in tools.SHELLS and result.job:
        return None if result.job.is_running else wording.job_ending(result.job.detail)
    if result.view and result.view.card == "terminal":
        return wording.Ending(result.view.exit_code or (None if result.view.signal else 0), result.view.signal)
    return wording.persistent_ending(text_of(result.blocks)) if name in tools.SHELLS else None


def has_failed(name: str | None, result: ToolResult) -> bool:
    ending = ending_of(name, result)
    return (result.is_error and not result.awaits_user) or (ending is not None and ending.code != 0)


def diffs_of(call: Block, result: ToolResult, cwd: str) -> list[u.Diff]:
    diffs = [] if result.is_error else (result.view or call.view or View()).diffs
    # For an overwrite with no hunks to show, dsh falls back on the view of a new file.
    whole = [diff.new_text for diff in (call.view or View()).diffs] if result.overwrote else []
    return [diff_content(diff, cwd) for diff in diffs if diff.old_text is not None or diff.new_text not in whole]


def shell_output(result: ToolResult) -> tuple[str, list[str]]:
    text = result.view.output if result.view and result.view.output is not None else text_of(result.blocks)
    body, notes = wording.split_notes(text)
    return clip(body), notes


def diff_content(diff: Diff, cwd: str) -> u.Diff:
    old, new = diff.old_text, diff.new_text
    # dsh's hunks lack their last line break, so the line that one of them goes on from would look changed.
    if old and new and not old.endswith("\n") and not new.endswith("\n") and _is_extended(old, new):
        old, new = f"{old}\n", f"{new}\n"
    old, new = old and clip(old, MAX_DIFF_CHARACTERS), clip(new, MAX_DIFF_CHARACTERS)
    return u.Diff(absolute(diff.path, cwd), old, new)


def _is_extended(old: str, new: str) -> bool:
    old_last, new_last = old.rpartition("\n")[2], new.rpartition("\n")[2]
    return old_last != new_last and (f"\n{old_last}\n" in f"\n{new}" or f"\n{new_last}\n" in f"\n{old}")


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
