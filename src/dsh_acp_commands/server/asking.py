"""Puts approvals, plans and questions to the user. Only a button that we offered counts as an answer."""

import asyncio
import contextlib
import re
import uuid
from pathlib import Path
from urllib.parse import urlsplit

from dsh_acp_commands.core import forms, presentation
from dsh_acp_commands.core.cards import Card, Cards
from dsh_acp_commands.core.markdown import clip, code, fence, headline, inline, literal
from dsh_acp_commands.core.updates import Json, card_text, card_update, new_card
from dsh_acp_commands.dsh.events import Approval, Diff, Question, Questions
from dsh_acp_commands.server.editor import Editor
from dsh_acp_commands.server.inbox import Inbox, Note, Show
from dsh_acp_commands.wire.rpc import RequestError

Buttons = dict[str, tuple[str, str]]
"""The name and the kind of each option, by id."""

_ESCALATION = re.compile(r"escalate sandbox to (\S+): (.*)", re.DOTALL)
_LARGEST_DIFFED_FILE = 4 * 1024 * 1024


class Asking:
    def __init__(self, editor: Editor, session_id: str, inbox: Inbox, cards: Cards) -> None:
        self._editor, self._session_id, self._inbox, self._cards = editor, session_id, inbox, cards
        self._always: set[tuple[str, str]] = set()
        self._one_approval = asyncio.Lock()

    async def approve(self, approval: Approval) -> str:
        """Returns dsh's name for the outcome."""
        escalation = _ESCALATION.fullmatch(approval.reason)
        level = escalation[1] if escalation else approval.reason
        why = literal(approval.reason)
        if escalation:
            why = f"Needs the permission {code(level)}. The model's reason:\n\n{literal(escalation[2])}"
        card = self._cards.find(approval.call_id)
        async with self._one_approval:  # "Always" then also answers the calls that were waiting behind this one.
            if (approval.tool_name, level) in self._always:
                return "allowed-once"
            content = [*(await _preview(card) if card else []), card_text(why)]
            scope = f"{approval.tool_name} with {level}" if escalation else approval.tool_name
            buttons = {
                "allow-once": ("Allow once", "allow_once"),
                "allow-always": (f"Always allow {scope} in this thread", "allow_always"),
                "reject-once": ("Reject", "reject_once"),
            }
            choice = await self._choose(card, approval.tool_name, content, buttons)
            if choice == "allow-always":
                self._always.add((approval.tool_name, level))
        return {"allow-once": "allowed-once", "allow-always": "allowed-once", None: "cancelled"}.get(choice, "rejected")

    async def answer(self, asked: Questions) -> list[Json] | None:
        """None ends the turn, so that the user can type."""
        first = asked.questions[0]
        if first.intent and first.intent.kind == "plan-review":
            return await self._review_plan(first)
        answers = None
        if self._editor.client.forms:
            form = forms.form_for(asked.questions) | {"sessionId": self._session_id}
            with contextlib.suppress(RequestError, ConnectionError):
                answers = forms.answers_in(await self._editor.request("elicitation/create", form), asked.questions)
        elif all(question.options for question in asked.questions):
            answers = await self._answer_by_buttons(asked.questions)
        if answers is None:
            self._inbox.put_nowait(
                Note("\n\n".join([*map(_in_words, asked.questions), "Answer in your next message."]))
            )
        return answers

    async def consent_to_feedback(self, url: str | None) -> bool:
        host = urlsplit(url or "").hostname
        text = (
            "Sending feedback uploads this whole conversation so far, with your prompts, the replies, and the files "
            f"and command output in it, to dsh's telemetry service{f' at {code(host)}' if host else ''}."
        )
        buttons = {"send": ("Upload and send", "allow_once"), "keep": ("Do not send", "reject_once")}
        return await self._choose(None, "Send feedback with this conversation", [card_text(text)], buttons) == "send"

    async def _review_plan(self, review: Question) -> list[Json] | None:
        assert review.intent
        buttons = {"approve": ("Approve the plan", "allow_once"), "keep-planning": ("Keep planning", "reject_once")}
        plan = [card_text(clip(review.detail or review.question))]
        if await self._choose(self._cards.find(review.intent.call_id), "Plan", plan, buttons) == "approve":
            return [{"id": review.id, "selected": [review.intent.approve]}]
        self._inbox.put_nowait(Note("Still in plan mode. Say what to change."))
        return None

    async def _answer_by_buttons(self, questions: list[Question]) -> list[Json] | None:
        answers = []
        for question in questions:
            left = {f"option-{number}": option.label for number, option in enumerate(question.options, 1)}
            selected: list[str] = []
            while left and (question.multi_select or not selected):
                buttons = {option_id: (label, "allow_once") for option_id, label in left.items()}
                buttons |= (
                    {"done": ("Done", "reject_once")} if selected else {"type": ("Type an answer", "reject_once")}
                )
                title = headline(question.question)
                choice = await self._choose(None, title, [card_text(_in_words(question))], buttons)
                if choice == "done":
                    break
                if choice is None or choice == "type":
                    return None
                selected.append(left.pop(choice))
            answers.append({"id": question.id, "selected": selected})
        return answers

    async def _choose(self, card: Card | None, title: str, content: list[Json], buttons: Buttons) -> str | None:
        """Asks on the call's card, or on one made for the purpose."""
        if card:
            fields = presentation.call_fields(card.call, card.cwd)
            choice = await self._request({"toolCallId": card.id, **fields, "content": content}, buttons)
            if self._cards.find(card.call.id) is card:
                self._inbox.put_nowait(Show(card_update(card.id, status="in_progress", content=card.content)))
            return choice
        card_id, choice = f"ask-{uuid.uuid4()}", None
        self._inbox.put_nowait(Show(new_card(card_id, title=title, kind="other", status="pending", content=content)))
        try:
            await self._inbox.caught_up()
            choice = await self._request({"toolCallId": card_id, "title": title, "content": content}, buttons)
        finally:
            self._inbox.put_nowait(Show(card_update(card_id, status="completed" if choice else "failed")))
        return choice

    async def _request(self, tool_call: Json, buttons: Buttons) -> str | None:
        options = [{"optionId": option_id, "name": name, "kind": kind} for option_id, (name, kind) in buttons.items()]
        tool_call = self._editor.client.with_safe_title(tool_call)
        params = {"sessionId": self._session_id, "toolCall": tool_call, "options": options}
        with contextlib.suppress(RequestError, ConnectionError):
            match await self._editor.request("session/request_permission", params):
                case {"outcome": {"outcome": "selected", "optionId": str(choice)}} if choice in buttons:
                    return choice
        return None


def _in_words(question: Question) -> str:
    options = (f"- {inline(': '.join(filter(None, (o.label, o.description))))}" for o in question.options)
    return "\n\n".join(filter(None, [literal(question.question), question.detail, "\n".join(options)]))


async def _preview(card: Card) -> list[Json]:
    """What the call would do: its whole command, or its diff."""
    view, arguments = card.call.view, card.call.input
    if view and view.diffs:
        diffs = [await asyncio.to_thread(_against_disk, diff, card.cwd) for diff in view.diffs]
        return [presentation.diff_content(diff, card.cwd) for diff in diffs]
    if card.call.name in presentation.SHELL_TOOLS and isinstance(arguments, dict):
        return [card_text(fence(str(arguments.get("command"))))]
    return card.content


def _against_disk(diff: Diff, cwd: str) -> Diff:
    """dsh presents every write as a new file, and the user must see what an overwrite would destroy."""
    path = Path(presentation.absolute(diff.path, cwd))
    with contextlib.suppress(OSError, ValueError):
        if diff.old_text is None and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return diff.replacing(old_text=file.read(_LARGEST_DIFFED_FILE))
    return diff
