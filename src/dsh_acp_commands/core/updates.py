"""What a client can be sent, and the small shapes that many updates share.

Updates are plain dicts: a long reply makes thousands, and the SDK's models would drop their meaningful nulls.
"""

from dataclasses import dataclass
from typing import Any

from dsh_acp_commands.core.markdown import inline
from dsh_acp_commands.dsh.events import Content

Json = dict[str, Any]


@dataclass(frozen=True)
class Client:
    terminals: bool = False
    compaction: bool = False
    forms: bool = False
    terminal_auth: bool = False
    is_zed: bool = False

    @classmethod
    def offering(cls, capabilities: object, info: object) -> "Client":
        def offers(*path: str) -> bool:
            value = capabilities
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            return value is not None and value is not False  # An empty object means yes.

        return cls(
            terminals=offers("_meta", "terminal_output"),
            compaction=offers("session", "compaction"),
            forms=offers("elicitation", "form"),
            terminal_auth=offers("auth", "terminal"),
            is_zed=isinstance(info, dict) and info.get("name") == "zed",
        )

    def with_safe_title(self, card: Json) -> Json:
        """Zed, whose extension the terminal cards are, reads a title as Markdown. Others show it as it is."""
        if self.terminals and "toolCallId" in card and "title" in card and card.get("kind") != "execute":
            return card | {"title": inline(card["title"])}
        return card


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def image_block(image: Content) -> Json:
    if image.data is None or image.attachment is None:
        return text_block("[image]")
    return {"type": "image", "mimeType": image.attachment.get("mediaType"), "data": image.data}


def card_text(markdown: str) -> Json:
    return {"type": "content", "content": text_block(markdown)}


def chunk(kind: str, content: Json, message_id: str) -> Json:
    return {"sessionUpdate": kind, "content": content, "messageId": message_id}


def new_card(card_id: str, **fields: Any) -> Json:
    return {"sessionUpdate": "tool_call", "toolCallId": card_id, **fields}


def card_update(card_id: str, **fields: Any) -> Json:
    return {"sessionUpdate": "tool_call_update", "toolCallId": card_id, **fields}
