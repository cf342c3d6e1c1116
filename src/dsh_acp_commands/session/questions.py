"""Puts plans, questions and choices to the user."""

import asyncio
import uuid
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from dsh_acp_commands.dsh.asks import Answer, Question, Questions
from dsh_acp_commands.protocol.updates import Button, CardChange, CardContent, Choice, Form, FormField, Heading, Text
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Inbox
from dsh_acp_commands.view import forms, presentation
from dsh_acp_commands.view.as_text import in_words
from dsh_acp_commands.view.cards import Cards, OpenCard
from dsh_acp_commands.view.markdown import clip, headline, inline, literal

T = TypeVar("T")
_DONE = Button("done", "Done", "reject_once")
# Both refuse, so that no client's automatic answer ends another window's work.
_LEAVE, _TAKE_OVER = (
    Button("leave", "Leave it there", "reject_once"),
    Button("take-over", "Stop it and take over", "reject_once"),
)
_TYPE = Button("type", "Type an answer", "reject_once")


class Questioner:
    def __init__(self, editor: Editor, inbox: Inbox, cards: Cards) -> None:
        self._editor, self._inbox, self._cards = editor, inbox, cards
        self.open_questions = 0

    async def answer(self, asked: Questions) -> list[Answer] | None:
        """None ends the turn, so that the user can type."""
        first = asked.questions[0]
        if first.intent and first.intent.kind == "plan-review":
            return await self._review_plan(first)
        answers = None
        if self._editor.client.forms:
            filled = await self._waiting(self._editor.fill(forms.form_for(asked.questions)))
            answers = forms.answers_in(filled or {}, asked.questions)
        elif self._editor.client.shows_button_names and all(question.options for question in asked.questions):
            answers = await self._answer_by_buttons(asked.questions)
        if answers is None:
            self._inbox.note("\n\n".join([*map(_question_in_words, asked.questions), "Answer in your next message."]))
        return answers

    def show(self, heading: Heading, content: Sequence[CardContent]) -> None:
        """A card that a reopened thread does not show."""
        self._inbox.show(lambda view: view.card(heading, content))

    async def confirm(self, title: str, markdown: str, yes: Button, no: Button) -> bool:
        return await self.pick(title, markdown, [yes, no]) == yes.id

    async def pick(self, title: str, markdown: str, buttons: Sequence[Button]) -> str | None:
        return await self.choose(None, title, [Text(markdown)], buttons)

    @property
    def has_forms(self) -> bool:
        return self._editor.client.forms

    async def tick(self, message: str, label: str, names: Sequence[str]) -> list[str] | None:
        """Returns the names that the user ticks in a form, or None if they decline it."""
        field = FormField("files", label, None, [Choice(name, name) for name in names], True)
        if (filled := await self._editor.fill(Form(message, [field]))) is None:
            return None
        ticked = filled.get(field.name)
        return [name for name in names if isinstance(ticked, list) and name in ticked]

    async def take_over(self, doing: str) -> bool:
        text = f"{doing}\n\nTaking it over stops that work and all its background jobs."
        take = _TAKE_OVER if self._editor.client.shows_button_names else _TAKE_OVER._replace(kind="allow_once")
        return await self.pick("This thread is in use in another window", text, [_LEAVE, take]) == take.id

    async def choose(
        self,
        card: OpenCard | None,
        title: str,
        content: Sequence[CardContent],
        buttons: Sequence[Button],
        *,
        retitled: bool = False,
    ) -> str | None:
        """Asks on the call's card, which keeps its title unless it is retitled, or on one made for the purpose."""
        if card:
            heading = presentation.heading_of(card.call, card.cwd)
            heading = Heading(title, heading.kind) if retitled else heading
            choice = await self._ask(CardChange(card.id, heading, content=content), buttons)
            self._inbox.show(lambda view: view.cards.resume(card))
            return choice
        card_id, choice = f"ask-{uuid.uuid4()}", None
        self._inbox.show(lambda view: view.question_asked(card_id, Heading(title, "other"), content))
        try:
            await self._inbox.caught_up()
            choice = await self._ask(CardChange(card_id, Heading(title), content=content), buttons)
        finally:
            self._inbox.show(lambda view: view.question_closed(card_id, answered=choice is not None))
        return choice

    async def _ask(self, card: CardChange, buttons: Sequence[Button]) -> str | None:
        """Whatever the user agrees to is on their screen first."""
        client = self._editor.client

        async def ask() -> str | None:
            if not client.shows_card_content:
                title = card.heading.title if card.heading else ""
                self._inbox.note(await asyncio.to_thread(in_words, title, card.content or [], buttons))
                await self._inbox.caught_up()
            elif not client.shows_content_at_once:
                self._inbox.show(lambda _: [card])
                await self._inbox.caught_up()
            return await self._editor.choose(card, buttons)

        return await self._waiting(ask() if client.listens_between_prompts else self._editor.prompts.during_one(ask))

    async def _waiting(self, answer: Awaitable[T]) -> T:
        self.open_questions += 1
        try:
            return await answer
        finally:
            self.open_questions -= 1

    async def _review_plan(self, review: Question) -> list[Answer] | None:
        assert review.intent
        buttons = [
            Button("approve", "Approve the plan", "allow_once"),
            Button("keep-planning", "Keep planning", "reject_once"),
        ]
        plan = [Text(clip(review.detail or review.question))]
        if await self.choose(self._cards.find(review.intent.call_id), "Plan", plan, buttons) == "approve":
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
                buttons.append(_DONE if selected else _TYPE)
                choice = await self.choose(
                    None, headline(question.question), [Text(_question_in_words(question))], buttons
                )
                if choice == _DONE.id:
                    break
                if choice is None or choice == _TYPE.id:
                    return None
                selected.append(left.pop(choice))
            answers.append(Answer(id=question.id, selected=selected))
        return answers


def _question_in_words(question: Question) -> str:
    options = (f"- {inline(': '.join(filter(None, (o.label, o.description))))}" for o in question.options)
    return "\n\n".join(filter(None, [literal(question.question), question.detail, "\n".join(options)]))
