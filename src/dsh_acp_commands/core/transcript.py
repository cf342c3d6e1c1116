"""A replayed thread as one Markdown document."""

import difflib
import itertools
from collections.abc import Iterable, Iterator

from dsh_acp_commands.core.markdown import code, fence, inline, literal
from dsh_acp_commands.core.updates import Json

_TODO_BOXES = {"completed": "[x]"}


def transcript(title: str, updates: Iterable[Json]) -> str:
    sections = [f"# {inline(title)}"]
    speaker = None
    for (kind, _), group in itertools.groupby(_with_cards_merged(updates), key=_message_key):
        if text := _render(kind, list(group)):
            who = "You" if kind == "user_message_chunk" else "Agent"
            sections += [text] if who == speaker else [f"## {who}", text]
            speaker = who
    return "\n\n".join(sections) + "\n"


def _with_cards_merged(updates: Iterable[Json]) -> list[Json]:
    merged: list[Json] = []
    cards: dict[str, Json] = {}
    for update in updates:
        if update["sessionUpdate"] == "tool_call_update":
            cards[update["toolCallId"]].update(update, sessionUpdate="tool_call")
            continue
        merged.append(dict(update))
        if update["sessionUpdate"] == "tool_call":
            cards[update["toolCallId"]] = merged[-1]
    return merged


def _message_key(update: Json) -> tuple[str, str | None]:
    return update["sessionUpdate"], update.get("messageId") or update.get("toolCallId")


def _render(kind: str, updates: list[Json]) -> str | None:
    match kind:
        case "user_message_chunk":
            return literal("".join(_words(update["content"]) for update in updates))
        case "agent_message_chunk":
            return "".join(_words(update["content"]) for update in updates).strip("\n")
        case "agent_thought_chunk":
            thought = "".join(_words(update["content"]) for update in updates)
            return "\n".join(f"> {line}" for line in thought.strip().splitlines())
        case "tool_call":
            return "\n\n".join(_card(updates[0]))
        case "plan":
            entries = updates[-1]["entries"]
            return "\n".join(f"- {_TODO_BOXES.get(e['status'], '[ ]')} {inline(e['content'])}" for e in entries)
    return None


def _words(block: Json) -> str:
    if block["type"] == "text":
        return str(block["text"])
    return f"[{block.get('resource', block).get('uri', block['type'])}]"


def _card(card: Json) -> Iterator[str]:
    title = f"\n\n{fence(card['title'])}" if "\n" in card["title"] else f" {code(card['title'])}"
    yield f"**Tool{' (failed)' if card['status'] == 'failed' else ''}:**{title}"
    for item in card.get("content", []):
        if item["type"] == "diff":
            old, new = (item["oldText"] or "").splitlines(), item["newText"].splitlines()
            yield fence("\n".join(difflib.unified_diff(old, new, item["path"], item["path"], lineterm="")), "diff")
        else:
            yield _words(item["content"])
