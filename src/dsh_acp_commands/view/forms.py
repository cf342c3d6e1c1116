"""The model's questions as an elicitation form, and the filled form as dsh's answers."""

import contextlib

from pydantic import ValidationError

from dsh_acp_commands.dsh.asks import Answer, Question
from dsh_acp_commands.dsh.values import Record
from dsh_acp_commands.protocol.updates import Choice, Form, FormField
from dsh_acp_commands.view.markdown import inline, literal


def form_for(questions: list[Question]) -> Form:
    """Fields are numbered, because the model's own ids may repeat."""
    fields = []
    for number, question in enumerate(questions, 1):
        choices = [Choice(option.label, option.label, option.description) for option in question.options]
        name = f"choice{number}" if choices else f"text{number}"
        fields.append(FormField(name, question.question, question.detail or None, choices, question.multi_select))
        if choices:
            fields.append(FormField(f"text{number}", "Or answer in your own words"))
    return Form(questions[0].question if len(questions) == 1 else f"The agent has {len(questions)} questions.", fields)


def answers_in(filled: dict[str, object], questions: list[Question]) -> list[Answer] | None:
    """None unless the user answered something."""
    answers = []
    for number, question in enumerate(questions, 1):
        picked, typed = filled.get(f"choice{number}"), filled.get(f"text{number}")
        picked = picked if isinstance(picked, list) else [picked]
        selected = [option.label for option in question.options if option.label in picked]
        custom = typed if isinstance(typed, str) and typed.strip() else None
        answers.append(Answer(id=question.id, selected=selected, custom=custom))
    return answers if any(answer.selected or answer.custom for answer in answers) else None


def in_words(question: Question) -> str:
    options = (f"- {inline(': '.join(filter(None, (o.label, o.description))))}" for o in question.options)
    return "\n\n".join(filter(None, [literal(question.question), question.detail, "\n".join(options)]))


def asked_in(arguments: object, result: str) -> str:
    """Returns the questions of a call in Markdown, each with its answer if the call's result has one."""
    try:
        questions = _Asked.model_validate(arguments).questions
    except ValidationError:
        return ""
    try:
        answers = {each.id: each for each in _Answered.model_validate_json(result).answers}
    except ValidationError:
        return "\n\n".join(map(in_words, questions))
    return "\n\n".join(f"{literal(each.question)}\n\n{_answer_in_words(answers.get(each.id))}" for each in questions)


def answers_alone(result: str) -> str:
    """For a card's title, which stays in view when the card is folded."""
    with contextlib.suppress(ValidationError):
        return "; ".join(map(_chosen, _Answered.model_validate_json(result).answers))
    return ""


class _Asked(Record):
    questions: list[Question]


class _Answered(Record):
    answers: list[Answer]


def _answer_in_words(answer: Answer | None) -> str:
    chosen = _chosen(answer) if answer else ""
    return f"**You answered:** {inline(chosen)}" if chosen else "You gave no answer."


def _chosen(answer: Answer) -> str:
    return ", ".join(filter(None, [*answer.selected, answer.custom]))
