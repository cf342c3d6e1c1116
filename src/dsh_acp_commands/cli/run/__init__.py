"""run: works on some prompts with no editor. It is a client of our own server, which decides what came of them."""

from dsh_acp_commands.cli.run.running import run

__all__ = ["run"]
