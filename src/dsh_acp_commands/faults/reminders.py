"""Gives the model back what a summary has taken and it still needs. No I/O."""

from dsh_acp_commands.dsh.values import Summarised
from dsh_acp_commands.view.for_model import notice, quoted

_MOST_CHARACTERS = 40_000
# A reminder that filled the window would bring on the next summary. This is about a tenth of it.
_CHARACTERS_A_TOKEN_OF_WINDOW = 0.4


def after_summary(lost: Summarised, window: int | None) -> list[str]:
    room = min(_MOST_CHARACTERS, (window or _MOST_CHARACTERS) * _CHARACTERS_A_TOKEN_OF_WINDOW)
    parts = []
    if todos := [f"- ({each.status}) {quoted(each.content)}" for each in lost.todos if each.status != "completed"]:
        parts.append("\n".join(["These items of your to-do list are still open:", *todos]))
    for skill in lost.skills:
        if len(skill.text) <= room:
            room -= len(skill.text)
            parts.append(f"You had loaded the skill {quoted(skill.name)}. Follow it where it applies:\n{skill.text}")
        else:
            parts.append(f"You had loaded the skill {quoted(skill.name)}. Load it again if it still applies.")
    return [notice("The conversation was summarised.", *parts)] if parts else []
