"""Puts plans, questions and choices to the user."""

import asyncio
import uuid
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import Answer, Question, Questions, Replies
from dsh_acp_commands.dsh.needs import Needs
from dsh_acp_commands.protocol.updates import Button, CardChange, CardContent, Choice, Form, FormField, Heading, Text
from dsh_acp_commands.session.editor import Editor
from dsh_acp_commands.session.inbox import Barrier, Inbox
from dsh_acp_commands.view import forms, presentation
from dsh_acp_commands.view.as_text import in_words
from dsh_acp_commands.view.cards import Cards, OpenCard
from dsh_acp_commands.view.for_model import WHEN_AWAY
from dsh_acp_commands.view.markdown import clip, headline, inline

T = TypeVar("T")
_DONE = Button("done", "Done", "reject_once")
# Both refuse, so that no client's automatic answer ends another window's work.
_LEAVE, _TAKE_OVER = (
    Button("leave", "Leave it there", "reject_once"),
    Button("take-over", "Stop it and take over", "reject_once"),
)
_TYPE = Button("type", "Type an answer", "reject_once")


class Questioner:
    def __init__(self, editor: Editor, inbox: Inbox, cards: Cards, needs: Needs) -> None:
        self._editor = editor
        self._inbox = inbox
        self._cards = cards
        self._needs = needs
        self.open_questions = 0

    @property
    def is_away(self) -> bool:
        return self._editor.client.is_unattended

    async def answer(self, asked: Questions) -> Replies:
        first = asked.questions[0]
        if first.intent and first.intent.kind == "plan-review":
            need = await self._needs.open("A plan waits for your approval.", is_met_by_a_message=True)
            answers = await self._review_plan(first)
        else:
            quoted = " ".join(f"“{inline(headline(each.question, 300))}”" for each in asked.questions)
            need = await self._needs.open(f"The model asked: {quoted}", is_met_by_a_message=not self.is_away)
            if self.is_away:
                return Replies(instead=f"This question was set aside. {WHEN_AWAY}")
            answers = await self._ask_the_models(asked.questions)
        if answers:
            await self._needs.close(need)
        return Replies(answers=answers)

    async def _ask_the_models(self, questions: list[Question]) -> list[Answer] | None:
        """Returns None if the user will answer in a message."""
        client = self._editor.client
        has_buttons = client.shows_button_names and all(question.options for question in questions)
        answers = None
        if client.forms:
            filled = await self._waiting(self._editor.fill(forms.form_for(questions)))
            answers = forms.answers_in(filled or {}, questions)
        elif has_buttons:
            answers = await self._answer_by_buttons(questions)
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
        if self.is_away:
            return None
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
        self._inbox.put(Barrier(asyncio.Event()))  # Other windows are told that the thread waits.
        try:
            return await answer
        finally:
            self.open_questions -= 1
            self._inbox.put(Barrier(asyncio.Event()))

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
                content = [Text(forms.in_words(question))]
                choice = await self.choose(self._cards.running_call_of(tools.ASK), "Question", content, buttons)
                if choice == _DONE.id:
                    break
                if choice is None or choice == _TYPE.id:
                    return None
                selected.append(left.pop(choice))
            answers.append(Answer(id=question.id, selected=selected))
        return answers
