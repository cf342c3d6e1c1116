"""A card as the text of a message, for a client that draws a card as one line."""

from collections.abc import Sequence

from dsh_acp_commands.protocol.updates import Button, CardContent, Diff, Text
from dsh_acp_commands.view.diffs import unified
from dsh_acp_commands.view.markdown import clip, code, fence, inline

# Such a client also has its own label for each kind of button.
_LABELS = {"allow_once": "Accept", "allow_always": "Always accept", "reject_once": "Reject"}


def in_words(title: str, content: Sequence[CardContent], buttons: Sequence[Button] = ()) -> str:
    choices = "\n".join(f"- **{_LABELS[button.kind]}**: {inline(button.name)}" for button in buttons)
    return "\n\n".join(filter(None, [code(title), *map(_part, content), choices]))


def _part(content: CardContent) -> str:
    if isinstance(content, Diff):
        return fence(clip(unified(content.old or "", content.new)), "diff")
    return content.text if isinstance(content, Text) else ""
