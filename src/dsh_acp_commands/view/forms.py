"""The model's questions as an elicitation form, and the filled form as dsh's answers."""

from dsh_acp_commands.dsh.asks import Answer, Question
from dsh_acp_commands.protocol.updates import Choice, Form, FormField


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
