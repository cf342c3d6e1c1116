"""Names a thread. dsh names only those that have had a prompt."""

import re

from dsh_acp_commands.dsh import events
from dsh_acp_commands.view.markdown import headline
from dsh_acp_commands.view.thinking import without_thought

# dsh's fallback title is the prompt's first words, which may end inside a link's marker.
_LINK_MARKER = re.compile(r'\[resource_link(?: name="?([^"]*)"?(?: u\S*| p[^\]]*\]?)?| \w*)?')


def readable(title: str) -> str:
    """Empty for a title that is only the start of the model's reasoning."""
    title = without_thought(title).strip()
    return _LINK_MARKER.sub(lambda marker: marker[1] or "", title).strip() or title


class Titles:
    """dsh's title beats a goal's objective, which beats the first command."""

    def __init__(self, title: str | None = None) -> None:
        self.current = readable(title or "") or None
        self._rank = 3 if self.current else 0

    def follow(self, event: events.Event) -> bool:
        """Returns whether the title changed."""
        match event:
            case events.Title(title=title) if readable(title):
                rank, title = 3, readable(title)
            case events.GoalChanged(goal=goal) if goal and self._rank < 2:
                rank, title = 2, headline(goal.objective, 60)
            case events.CommandStarted() if self._rank < 1:
                rank, title = 1, headline(f"/{event.name}{event.args}", 60)
            case events.UserMessage() if self._rank < 1:
                rank, title = 1, "Untitled"
            case _:
                return False
        changed = title != self.current
        self._rank, self.current = rank, title
        return changed and not isinstance(event, events.UserMessage)  # dsh's own title follows at once.
