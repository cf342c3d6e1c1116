"""Finds the slips that would let `run` work all night without the budget, check or permission that was meant. No I/O.

A shell changes what was typed before we see it.
"""

import itertools
import re
from collections.abc import Sequence

from dsh_acp_commands.commands.several import RELIED_ON

_NAMES = "|".join(RELIED_ON)


def damage_by_the_shell(prompts: Sequence[str], *, is_git_bash: bool) -> str | None:
    """Returns the cause and the next step."""
    for prompt, following in itertools.pairwise([*prompts, "/"]):
        if is_git_bash and re.match(rf"[A-Za-z]:/.*?/({_NAMES})( |$)", prompt):
            return f"Git Bash has made a path of a command: {prompt}. Put MSYS_NO_PATHCONV=1 before the whole line."
        if re.match(rf"'/({_NAMES})\b", prompt):
            return f"The shell has kept the quote in {prompt}. In cmd.exe, put each prompt in double quotes."
        if re.match(r"/budget.*( $|  )", prompt):
            return f'"{prompt}" has a gap, as if the shell had taken $2 for a variable. Put it in single quotes.'
        if prompt in ("/goal", "/away", "/budget", "/linter") and not following.startswith("/"):
            return f"{prompt} and {following} came as two prompts. Put quotes around a command with all its words."
    return None
