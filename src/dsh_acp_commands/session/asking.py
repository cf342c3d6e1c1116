"""Puts approvals, plans and questions to the user."""

import asyncio
import contextlib
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from dsh_acp_commands.dsh import tools, wording
from dsh_acp_commands.dsh.asks import Answer, Approval, Question, Questions
from dsh_acp_commands.dsh.events import Diff
from dsh_acp_commands.protocol.updates import Button, CardChange, CardContent, Heading, Text
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.view import forms, presentation
from dsh_acp_commands.view.cards import Cards, OpenCard
from dsh_acp_commands.view.markdown import clip, code, fence, headline, inline, literal

_LARGEST_DIFFED_FILE = 4 * 1024 * 1024


class Asking:
    def __init__(self, editor: Editor, inbox: Inbox, cards: Cards) -> None:
        self._editor, self._inbox, self._cards = editor, inbox, cards
        self._granted: set[tuple[str, ...]] = set()
        self._one_approval = asyncio.Lock()

    async def approve(self, approval: Approval) -> Literal["allowed-once", "rejected", "cancelled"]:
        escalation = wording.escalation_in(approval.reason)
        level, why = approval.reason, literal(approval.reason)
        if escalation:
            level = escalation.level
            why = f"Needs the permission {code(level)}. The model's reason:\n\n{literal(escalation.justification)}"
        card = self._cards.find(approval.call_id)
        command = _command_of(card)
        always = (approval.tool_name, level)
        grants = {"allow-always": always, "allow-command": always + (command or ())}
        async with self._one_approval:  # A grant then also answers the calls that were waiting behind this one.
            if self._granted.intersection(grants.values()):
                return "allowed-once"
            content = [*(await _preview(card) if card else []), Text(why)]
            scope = f"{approval.tool_name} with {level}" if escalation else approval.tool_name
            buttons = [
                Button("allow-once", "Allow once", "allow_once"),
                Button("allow-always", f"Always allow {scope} in this thread", "allow_always"),
                *(
                    [Button("allow-command", "Allow this exact command in this thread", "allow_always")]
                    if command
                    else []
                ),
                Button("reject-once", "Reject", "reject_once"),
            ]
            choice = await self._choose(card, approval.tool_name, content, buttons)
            if choice in grants:
                self._granted.add(grants[choice])
        return "cancelled" if choice is None else "rejected" if choice == "reject-once" else "allowed-once"

    async def answer(self, asked: Questions) -> list[Answer] | None:
        """None ends the turn, so that the user can type."""
        first = asked.questions[0]
        if first.intent and first.intent.kind == "plan-review":
            return await self._review_plan(first)
        answers = None
        if self._editor.client.forms:
            answers = forms.answers_in(await self._editor.fill(forms.form_for(asked.questions)) or {}, asked.questions)
        elif all(question.options for question in asked.questions):
            answers = await self._answer_by_buttons(asked.questions)
        if answers is None:
            self._inbox.note("\n\n".join([*map(_in_words, asked.questions), "Answer in your next message."]))
        return answers

    async def confirm(self, title: str, markdown: str, yes: Button, no: Button) -> bool:
        return await self._choose(None, title, [Text(markdown)], [yes, no]) == yes.id

    async def _review_plan(self, review: Question) -> list[Answer] | None:
        assert review.intent
        buttons = [
            Button("approve", "Approve the plan", "allow_once"),
            Button("keep-planning", "Keep planning", "reject_once"),
        ]
        plan = [Text(clip(review.detail or review.question))]
        if await self._choose(self._cards.find(review.intent.call_id), "Plan", plan, buttons) == "approve":
            return [Answer(id=review.id, selected=[review.intent.approve])]
        self._inbox.note("Still in plan mode. Say what to change.")
        return None

    async def _answer_by_buttons(self, questions: list[Question]) -> list[Answer] | None:
        answers = []
        for question in questions:
            left = {f"option-{number}": option.label for number, option in enumerate(question.options, 1)}
            selected: list[str] = []
            while left and (question.multi_select or not selected):
                buttons = [Button(option_id, label, "allow_once") for option_id, label in left.items()]
                buttons.append(
                    Button("done", "Done", "reject_once")
                    if selected
                    else Button("type", "Type an answer", "reject_once")
                )
                choice = await self._choose(None, headline(question.question), [Text(_in_words(question))], buttons)
                if choice == "done":
                    break
                if choice is None or choice == "type":
                    return None
                selected.append(left.pop(choice))
            answers.append(Answer(id=question.id, selected=selected))
        return answers

    async def _choose(
        self, card: OpenCard | None, title: str, content: Sequence[CardContent], buttons: Sequence[Button]
    ) -> str | None:
        """Asks on the call's card, or on one made for the purpose."""
        if card:
            heading = presentation.heading_of(card.call, card.cwd)
            choice = await self._editor.choose(CardChange(card.id, heading, content=content), buttons)
            self._inbox.show(lambda view: view.cards.resume(card))
            return choice
        card_id, choice = f"ask-{uuid.uuid4()}", None
        self._inbox.show(lambda view: view.question_asked(card_id, Heading(title, "other"), content))
        try:
            await self._inbox.caught_up()
            choice = await self._editor.choose(CardChange(card_id, Heading(title), content=content), buttons)
        finally:
            self._inbox.show(lambda view: view.question_closed(card_id, answered=choice is not None))
        return choice


def _in_words(question: Question) -> str:
    options = (f"- {inline(': '.join(filter(None, (o.label, o.description))))}" for o in question.options)
    return "\n\n".join(filter(None, [literal(question.question), question.detail, "\n".join(options)]))


async def _preview(card: OpenCard) -> list[CardContent]:
    """What the call would do, beyond what its title says."""
    view = card.call.view
    if view and view.diffs:
        diffs = [await asyncio.to_thread(_against_disk, diff, card.cwd) for diff in view.diffs]
        return [presentation.diff_content(diff, card.cwd) for diff in diffs]
    if command := _command_of(card):
        line, folder = command
        # A title can be cut to one short line.
        in_full = (
            [] if line == headline(line, 60) == presentation.title_of(card.call, card.cwd) else [Text(fence(line))]
        )
        return [*in_full, Text(f"Runs in {code(folder)}.")]
    return card.content


def _command_of(card: OpenCard | None) -> tuple[str, str] | None:
    """A shell call's command line, and the folder that it really runs in."""
    if card is None or card.call.name not in tools.SHELLS or not isinstance(line := card.arguments.get("command"), str):
        return None
    folder = Path(card.cwd, str(card.arguments.get("workdir") or ""))
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        folder = folder.resolve()
    return line, str(folder)


def _against_disk(diff: Diff, cwd: str) -> Diff:
    """dsh presents every write as a new file, and the user must see what an overwrite would destroy."""
    path = Path(presentation.absolute(diff.path, cwd))
    with contextlib.suppress(OSError, ValueError):
        if diff.old_text is None and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return diff.replacing(old_text=file.read(_LARGEST_DIFFED_FILE))
    return diff
