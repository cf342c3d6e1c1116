"""Some local servers send a model's reasoning in its reply, between <think> and </think>."""

from typing import Literal

_OPENING, _CLOSING = "<think>", "</think>"

Piece = tuple[Literal["text", "reasoning"], str]


class ThoughtSplitter:
    """Takes one reply's text in pieces, which can end inside a tag. Only a leading tag counts."""

    def __init__(self) -> None:
        self._place: Literal["start", "thought", "after", "reply"] = "start"
        self._held = ""

    def feed(self, piece: str) -> list[Piece]:
        if self._place == "reply":
            return [("text", piece)]
        text, self._held = self._held + piece, ""
        if self._place == "thought":
            return self._in_thought(text)
        if self._place == "start" and text.lstrip().startswith(_OPENING):
            self._place = "thought"
            return self._in_thought(text.lstrip().removeprefix(_OPENING))
        if self._place == "start" and _OPENING.startswith(text.lstrip()):
            self._held = text
            return []
        if text := text.lstrip("\r\n") if self._place == "after" else text:
            self._place = "reply"
        return [("text", text)] if text else []

    def end(self) -> list[Piece]:
        held, self._held = self._held, ""
        return [("reasoning" if self._place == "thought" else "text", held)] if held else []

    def _in_thought(self, text: str) -> list[Piece]:
        thought, closed, rest = text.partition(_CLOSING)
        if closed:
            self._place = "after"
        elif (tag := text.rfind("<")) >= 0 and _CLOSING.startswith(text[tag:]):
            thought, self._held = text[:tag], text[tag:]
        pieces: list[Piece] = [("reasoning", thought)] if thought else []
        return pieces + (self.feed(rest) if closed else [])


def without_thought(text: str) -> str:
    splitter = ThoughtSplitter()
    return "".join(piece for kind, piece in splitter.feed(text) + splitter.end() if kind == "text")
