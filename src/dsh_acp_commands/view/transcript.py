"""A replayed thread as one Markdown document."""

import itertools
from collections.abc import Iterable, Iterator

from dsh_acp_commands.protocol import updates as u
from dsh_acp_commands.view.diffs import unified
from dsh_acp_commands.view.markdown import code, fence, inline, literal


def transcript(title: str, updates: Iterable[u.Update]) -> str:
    sections = [f"# {inline(title)}"]
    speaker = None
    for who, text in _sections(_with_cards_merged(updates)):
        if text:
            sections += [text] if who == speaker else [f"## {who}", text]
            speaker = who
    return "\n\n".join(sections) + "\n"


def _with_cards_merged(updates: Iterable[u.Update]) -> list[u.Update]:
    merged: list[u.Update] = []
    cards: dict[str, tuple[int, u.Card]] = {}
    for update in updates:
        if isinstance(update, u.CardChange):
            place, card = cards[update.id]
            content = card.content if update.content is None else update.content
            merged[place] = card = u.Card(
                card.id, update.heading or card.heading, update.status or card.status, content
            )
            cards[card.id] = place, card
            continue
        if isinstance(update, u.Card):
            cards[update.id] = len(merged), update
        merged.append(update)
    return merged


def _sections(updates: list[u.Update]) -> Iterator[tuple[str, str]]:
    for _, group in itertools.groupby(updates, key=lambda update: (type(update), getattr(update, "id", None))):
        pieces = list(group)
        words = "".join(_words(piece.block) for piece in pieces if isinstance(piece, u.Message))
        match last := pieces[-1]:
            case u.Message(voice="user"):
                yield "You", literal(words)
            case u.Message(voice="agent"):
                yield "Agent", words.strip("\n")
            case u.Message():
                yield "Agent", "\n".join(f"> {line}" for line in words.strip().splitlines())
            case u.Card():
                yield "Agent", "\n\n".join(_card(last))
            case u.Plan():
                lines = (f"- [{'x' if e.status == 'completed' else ' '}] {inline(e.text)}" for e in last.entries)
                yield "Agent", "\n".join(lines)


def _words(block: u.Block) -> str:
    if isinstance(block, u.Text):
        return block.text
    return "[image]" if isinstance(block, u.Image) else f"[{block.uri}]"


def _card(card: u.Card) -> Iterator[str]:
    title = card.heading.title
    title = f"\n\n{fence(title)}" if "\n" in title else f" {code(title)}"
    yield f"**Tool{' (failed)' if card.status == 'failed' else ''}:**{title}"
    for item in card.content or []:
        if isinstance(item, u.Diff):
            yield fence(f"--- {item.path}\n+++ {item.path}\n{unified(item.old or '', item.new)}", "diff")
        elif not isinstance(item, u.Terminal):
            yield _words(item)
