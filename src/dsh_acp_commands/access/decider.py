"""The one decider: whether a tool call runs, is put to the user, or is refused. No I/O.

It sees what the plugin sends of the call, and the situation that gatekeeper.py has gathered. A refusal wins over a
question, and a question over any rule or earlier answer that would let the call run.
"""

from collections.abc import Container, Sequence
from pathlib import PurePath
from typing import NamedTuple

from dsh_acp_commands.access.judging import judge, prefix_to_offer
from dsh_acp_commands.access.rules import Access, Rule
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallProposed

Grant = tuple[str, ...]
"""What an answer of the user's lets run for the rest of the thread."""


class Situation(NamedTuple):
    access: Access
    folders: Sequence[str]
    grants: Container[Grant] = ()
    goal_objection: str | None = None
    """Why the goal that this call would complete is not complete."""


class Run(NamedTuple):
    is_widened: bool = False


class Refuse(NamedTuple):
    reason: str
    """For the model."""


class Ask(NamedTuple):
    why: str = ""
    """In Markdown. Empty where the wider access is all that is asked."""
    level: str | None = None
    """The wider access that a yes gives."""
    for_tool: Grant | None = None
    for_command: Grant | None = None
    rule: Rule | None = None


def decide(call: CallProposed, situation: Situation) -> Run | Ask | Refuse:
    if situation.goal_objection:
        return Refuse(situation.goal_objection)
    level, line, powershell = wider_level(call), _shell_line(call), call.name == "pwsh"
    has_sandbox = call.level != tools.NO_SANDBOX
    verdict = line and judge(line, situation.access, powershell=powershell, level=level, with_defaults=has_sandbox)
    if verdict and verdict.kind == "deny":
        return Refuse(f"{verdict.why} Do not try another way to do the same. Say what you needed it for.")
    if verdict and verdict.kind == "ask":
        return Ask(verdict.why, level)
    is_in_project = any(map(PurePath(call.folder).is_relative_to, situation.folders))
    if not level or (verdict and is_in_project):
        return Run(is_widened=bool(level))
    if not call.may_escalate:
        return Run()  # dsh refuses the wider access, and tells the model why.
    for_tool, for_command = (call.name, level), (call.name, level, line, call.folder) if line else None
    if for_tool in situation.grants or for_command in situation.grants:
        return Run(is_widened=True)
    rule = (
        prefix_to_offer(line, situation.access, powershell=powershell, level=level) if line and is_in_project else None
    )
    return Ask("", level, for_tool, for_command, rule)


def wider_level(call: CallProposed) -> str | None:
    """Returns the level that the call asks for, if that is more than it has and it gives a reason."""
    if call.level in tools.LEVELS and call.wanted_level in tools.LEVELS and (call.justification or "").strip():
        return call.wanted_level if tools.LEVELS.index(call.wanted_level) > tools.LEVELS.index(call.level) else None
    return None


def _shell_line(call: CallProposed) -> str | None:
    return call.command if call.name in tools.SHELLS else None
