"""The model's questions as an elicitation form, and the filled form as dsh's answers."""

from dsh_acp_commands.core.updates import Json
from dsh_acp_commands.dsh.events import Question


def form_for(questions: list[Question]) -> Json:
    """Fields are numbered, because the model's own ids may repeat."""
    properties: Json = {}
    for number, question in enumerate(questions, 1):
        labels = {"title": question.question} | ({"description": question.detail} if question.detail else {})
        choices = [
            {"const": option.label, "title": option.label} | option.model_dump(exclude={"label"}, exclude_none=True)
            for option in question.options
        ]
        if not choices:
            properties[f"text{number}"] = {"type": "string", **labels}
            continue
        several: Json = {"type": "array", "items": {"anyOf": choices}}
        properties[f"choice{number}"] = (
            several if question.multi_select else {"type": "string", "oneOf": choices}
        ) | labels
        properties[f"text{number}"] = {"type": "string", "title": "Or answer in your own words"}
    message = questions[0].question if len(questions) == 1 else f"The agent has {len(questions)} questions."
    return {"mode": "form", "message": message, "requestedSchema": {"type": "object", "properties": properties}}


def answers_in(response: object, questions: list[Question]) -> list[Json] | None:
    """None unless the user accepted the form and answered something."""
    content = response.get("content") if isinstance(response, dict) and response.get("action") == "accept" else None
    if not isinstance(content, dict):
        return None
    answers: list[Json] = []
    for number, question in enumerate(questions, 1):
        picked, typed = content.get(f"choice{number}"), content.get(f"text{number}")
        picked = picked if isinstance(picked, list) else [picked]
        selected = [option.label for option in question.options if option.label in picked]
        custom = {"custom": typed} if isinstance(typed, str) and typed.strip() else {}
        answers.append({"id": question.id, "selected": selected, **custom})
    return answers if any(answer["selected"] or "custom" in answer for answer in answers) else None
