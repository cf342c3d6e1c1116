"""What the client at hand offers, and its quirks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dsh_acp_commands.protocol.requests import ContentBlock, Text, starts_with_slash

RUN = "dsh-acp-commands run"
_CODECOMPANION = "CodeCompanion.nvim"
_SHARED_FILE = "Sharing the following file as context: "
_SHARED_RULES = re.compile(r"Sharing `[^`\n]+`:\n")


class Client(NamedTuple):
    name: str = ""
    version: str = ""
    terminals: bool = False
    compaction: bool = False
    forms: bool = False
    terminal_auth: bool = False
    files: bool = False
    is_unattended: bool = False
    """Nobody is there to answer, or to read a warning."""
    carries_an_away_goal: bool = False

    @property
    def is_run(self) -> bool:
        """Our own client, which ends with its last prompt."""
        return self.name == RUN

    @property
    def is_zed(self) -> bool:
        return self.name == "zed"

    @property
    def is_zed_from_1_0(self) -> bool:
        return self.is_zed and re.match(r"v?[1-9]", self.version) is not None

    @property
    def shows_card_content(self) -> bool:
        """CodeCompanion draws a card as one line, and of a request for permission only its title and a leading diff."""
        return self.name != _CODECOMPANION

    @property
    def shows_content_at_once(self) -> bool:
        """agent-shell draws a card's content only when the card is updated."""
        return self.name != "agent-shell"

    @property
    def listens_between_prompts(self) -> bool:
        """CodeCompanion neither shows nor answers a request that comes while it has no prompt open."""
        return self.name != _CODECOMPANION

    @property
    def shows_button_names(self) -> bool:
        """CodeCompanion gives a button the label and the key of its kind, so two of one kind cannot be told apart."""
        return self.name != _CODECOMPANION

    @property
    def shows_whole_command(self) -> bool:
        """Zed draws the title of a command's card as code, however long. Others can cut it to one short line."""
        return self.terminals

    def reads_title_as_markdown(self, kind: str | None) -> bool:
        """Zed, whose extension the terminal cards are, does. It escapes a command itself, and from 1.0 an edit too."""
        return self.terminals and kind != "execute" and not (kind == "edit" and self.is_zed_from_1_0)

    @property
    def counts_lines_from_zero(self) -> bool:
        """ACP counts from one, but Zed before 1.0 takes a card's line as a row, and would land on the line below."""
        return self.is_zed and not self.is_zed_from_1_0

    @property
    def menu_repeat_seconds(self) -> tuple[float, ...]:
        """Zed 0.226 drops a menu that comes while it builds a loaded thread's view, and then refuses every command.

        It sends nothing when the view is ready, so this has to go by the clock.
        """
        return (0.25, 1, 3, 10) if self.is_zed else ()

    def as_meant(self, prompt: Sequence[ContentBlock]) -> Sequence[ContentBlock]:
        """CodeCompanion sends rules and other context as unmarked text blocks, before and after the typed one."""
        texts = [block for block in prompt if isinstance(block, Text)]
        if self.name != _CODECOMPANION or len(texts) < 2:
            return prompt
        others = [block for block in prompt if not isinstance(block, Text)]
        maybe_typed = texts[:1] + [each for each in texts if not each.text.startswith(_SHARED_FILE)][-1:]
        if command := next((each for each in maybe_typed if starts_with_slash(each.text)), None):
            return [*(each if each is command else each.for_the_model() for each in texts), *others]
        rules = [each for each in texts[:-1] if _SHARED_RULES.match(each.text)]
        typed = Text(type="text", text="\n\n".join(each.text for each in texts if each not in rules))
        return [*(each.for_the_model() for each in rules), typed, *others]
