"""The rest of what a prompt changes: its to-do list, plan mode and goal. No I/O."""

from dsh_acp_commands.dsh.values import Restoration
from dsh_acp_commands.undo.timeline import Standing


def restoration(now: Standing, wanted: Standing) -> Restoration:
    changes_goal = not now.agrees_on("goal", wanted)
    return Restoration(
        todos=None if now.agrees_on("todos", wanted) else list(wanted.todos),
        planning=None if now.planning == wanted.planning else wanted.planning,
        clears_goal=changes_goal,
        goal=wanted.goal if changes_goal else None,
    )


def in_words(now: Standing, wanted: Standing) -> str:
    of_goal = "It was complete." if wanted.goal and wanted.goal.phase == "complete" else "`/goal resume` continues it."
    said = {
        "todos": "The to-do list is as it was.",
        "planning": f"Plan mode is {'on' if wanted.planning else 'off'} again.",
        "goal": f"The goal is back. {of_goal}" if wanted.goal else "The goal is cleared.",
    }
    return " ".join(text for part, text in said.items() if not now.agrees_on(part, wanted))
