"""What the client at hand offers, and its quirks."""

from typing import NamedTuple


class Client(NamedTuple):
    terminals: bool = False
    compaction: bool = False
    forms: bool = False
    terminal_auth: bool = False
    files: bool = False
    is_zed: bool = False

    @property
    def reads_titles_as_markdown(self) -> bool:
        """Zed, whose extension the terminal cards are, does. Others show a card's title as it is."""
        return self.terminals

    @property
    def menu_repeat_seconds(self) -> tuple[float, ...]:
        """Zed 0.226 drops a menu that comes while it builds a loaded thread's view, and then refuses every command.

        It sends nothing when the view is ready, so this has to go by the clock.
        """
        return (0.25, 1, 3, 10) if self.is_zed else ()
