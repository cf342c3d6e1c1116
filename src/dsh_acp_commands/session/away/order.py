"""What a window hands to the process of a goal. It goes by standard input, because servers' settings hold secrets."""

from typing import Any

from dsh_acp_commands.dsh.values import Record
from dsh_acp_commands.view.prompt import Prompt


class Order(Record):
    folders: list[str]
    """The main one comes first."""
    servers: list[Any]
    """As the editor gave them."""
    prompt: list[dict[str, Any]]


def blocks_of(line: str, prompt: Prompt) -> list[dict[str, Any]]:
    """Returns the line as a prompt, with the attachments of another."""
    files = [{"type": "text", "text": text, "annotations": {"audience": ["assistant"]}} for text in prompt.files]
    images = [{"type": "image", "mimeType": each.media_type, "data": each.data} for each in prompt.images]
    return [{"type": "text", "text": line}, *files, *images]
