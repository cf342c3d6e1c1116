"""The one decider: whether a tool call runs, is put to the user, or is refused. No I/O.

It sees what the plugin sends of the call, and the situation that gatekeeper.py has gathered. A refusal wins over a
question, and a question over any rule or earlier answer that would let the call run.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

from dsh_acp_commands.access.coverage import Coverage
from dsh_acp_commands.access.dangers import Sending
from dsh_acp_commands.access.judging import Objection, objection_to
from dsh_acp_commands.access.rules import Access, Rule
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import CallProposed
from dsh_acp_commands.dsh.values import ACCOUNT, DEEPSEEK
from dsh_acp_commands.view.for_model import quoted
from dsh_acp_commands.view.markdown import code, first_of

Grant = tuple[str, ...]
"""What an answer of the user's lets run for the rest of the thread."""


class Situation(NamedTuple):
    access: Access
    folders: Sequence[str]
    grants: Container[Grant] = ()
    goal_objection: str | None = None
    """Why the goal that this call would complete is not complete."""
    are_rules_damaged: bool = False
    names_a_secret: bool = False
    names_gits_programs: bool = False
    """Whether its path is one of git's hooks or settings."""
    writes_a_placeholder: bool = False
    searches_at_deepseek: bool = False
    coverable: str | None = None
    """The command line without a leading `cd`, if it runs in the project. Only that can come under a rule."""
    git_runs_project_files: bool = False
    without_a_copy: Sequence[str] = ()
    """The files that the command would remove, and of which neither git nor we have a copy."""
    sendings: Sequence[Sending] = ()
    would_half_succeed: bool = False
    """It deletes a ref in a worktree, under a sandbox that cannot allow that."""


class Run(NamedTuple):
    is_widened: bool = False
    is_under_rule: bool = False
    only_reads: bool = False


class Refuse(NamedTuple):
    reason: str
    """For the model."""


class AskFirst(NamedTuple):
    why: str = ""
    """In Markdown. Empty where the wider access is all that is asked."""
    level: str | None = None
    """The wider access that a yes gives."""
    for_tool: Grant | None = None
    for_command: Grant | None = None
    rule: Rule | None = None
    yes_lasts: bool = False
    """Whether any yes holds for the rest of the thread."""
    only_reads: bool = False
    """A yes lets it run in plan mode's sandbox, and no more."""
    lifts_sandbox: bool = False
    """A yes runs it with no sandbox."""
    for_good: Sequence[Sending] = ()
    """What a button offers never to ask about again."""


_MOST_NAMED = 5
_PLANNING = "The plan is not approved yet, and this may change the project."
_HALF = (
    "In a worktree this git command must lock the main checkout's `packed-refs`, which Landlock cannot allow. "
    "It would stop half done, so it can only run outside the sandbox. With bubblewrap it needs no approval."
)
_ASK_TO_LEAVE = "Run it again with sandbox_permissions."
UNKNOWN_WRITER = "This tool may write files in a way that the guards for secrets and unsaved text do not know."
_SEARCH = "This search goes to DeepSeek, though the thread's model is another provider's."


def decide(call: CallProposed, situation: Situation) -> Run | AskFirst | Refuse:
    level, objection = wider_level(call), None
    if line := _shell_line(call):
        has_sandbox = call.level != tools.NO_SANDBOX
        objection = objection_to(
            line, situation.access, situation.folders, powershell=call.name == "pwsh", with_defaults=has_sandbox
        )
    if refusal := _refusal(call, situation, objection):
        return Refuse(refusal)
    if situation.would_half_succeed and not level and not call.is_planning:
        other = _question(call, situation, objection, level)
        why = f"{other.why} {_HALF}" if other else _HALF
        return AskFirst(why, lifts_sandbox=True) if call.can_be_read_only else Refuse(f"{_HALF} {_ASK_TO_LEAVE}")
    if question := _question(call, situation, objection, level):
        return _in_plan_mode(call, question) if call.is_planning and call.name != tools.FETCH else question
    if call.name == tools.SEARCH and situation.searches_at_deepseek and call.provider not in (DEEPSEEK, ACCOUNT):
        return Run() if (call.name,) in situation.grants else AskFirst(_SEARCH, for_tool=(call.name,), yes_lasts=True)
    if call.is_planning and tools.may_change_anything(call.name) and call.name not in tools.JOB_READERS:
        if call.name in (*tools.SHELLS, tools.PROGRAM) and call.can_be_read_only:
            return Run(only_reads=True)
        grant = None if line else (call.name, "plan")
        return Run() if grant in situation.grants else AskFirst(_PLANNING, for_tool=grant)
    if tools.may_write_unguarded(call.name) and (call.name, "files") not in situation.grants:
        return AskFirst(UNKNOWN_WRITER, for_tool=(call.name, "files"))
    return _widening(call, situation, level) if level else Run()


def _question(
    call: CallProposed, situation: Situation, objection: Objection | None, level: str | None
) -> AskFirst | None:
    """A yes lets the whole call run, so the question gives every reason."""
    sendings = _open_sendings(call, situation)
    other = (objection and objection.why) or _worry(call, situation, level)
    why = " ".join(filter(None, [other, *map(_of_a_sending, sendings[:_MOST_NAMED])]))
    if not why:
        return None
    if call.name == tools.FETCH:
        return AskFirst(why, for_tool=(call.name, sendings[0].subject), yes_lasts=True, for_good=sendings)
    can_last = not other and not level and len(sendings) <= _MOST_NAMED and all(each.subject for each in sendings)
    return AskFirst(why, level, for_good=sendings if can_last else ())


def _open_sendings(call: CallProposed, situation: Situation) -> list[Sending]:
    access = situation.access
    return [
        each
        for each in situation.sendings
        if call.level != tools.NO_SANDBOX
        and each.danger.id not in access.removed_defaults
        and each.as_agreed not in access.agreed
        and (call.name, each.subject) not in situation.grants
    ]


def _of_a_sending(sending: Sending) -> str:
    return (
        f"This {sending.danger.what}: {code(sending.subject)}." if sending.subject else f"This {sending.danger.what}."
    )


def _in_plan_mode(call: CallProposed, question: AskFirst) -> AskFirst:
    """A question that is about something else must not lift plan mode without saying so."""
    if _PLANNING in question.why:
        return question
    if call.name in tools.SHELLS and call.can_be_read_only and not question.level:
        return question._replace(only_reads=True)
    return question._replace(why=f"{question.why} {_PLANNING}")


def _refusal(call: CallProposed, situation: Situation, objection: Objection | None) -> str | None:
    if objection and objection.kind == "deny":
        return f"{objection.why} Do not try another way to do the same. Say what you needed it for."
    if situation.names_a_secret:
        return (
            f"{quoted(call.path)} is a secret file, so it is withheld. Do not read it another way. "
            f"If you need it, ask the user to type `/access read {call.path}`."
        )
    if situation.writes_a_placeholder:
        return (
            f"{call.placeholders[0]} only stands for a secret that you cannot see, so this would destroy or misuse the "
            "real value. Nothing was done. Change only other parts of the file, or ask the user."
        )
    if call.is_planning and writes_a_file(call):
        return "Plan mode is on, so no file can be changed. Present the plan with exit_plan_mode first."
    return situation.goal_objection


def _worry(call: CallProposed, situation: Situation, level: str | None) -> str | None:
    """Returns why the user is asked, whatever any rule allows."""
    if situation.are_rules_damaged and _shell_line(call):
        return "The project's rules cannot be read, so one of them may forbid this command."
    if situation.names_gits_programs and call.level != tools.NO_SANDBOX:
        return "This changes git's hooks or settings. Your own git runs those, outside the sandbox."
    if situation.without_a_copy and not call.is_planning:
        names = first_of(list(map(code, situation.without_a_copy)), _MOST_NAMED)
        return f"This command removes {names}, of which neither git nor `/undo` has a copy."
    asks_to_write = call.wanted_level in tools.LEVELS[1:] and bool(call.justification)
    return _PLANNING if call.is_planning and (level or asks_to_write) else None


def _widening(call: CallProposed, situation: Situation, level: str) -> Run | AskFirst:
    line, rule = _shell_line(call), None
    if situation.coverable:
        coverage = Coverage(situation.access, level, call.name == "pwsh", situation.git_runs_project_files)
        if coverage.covers(situation.coverable):
            return Run(is_widened=True, is_under_rule=True)
        rule = coverage.rule_to_offer(situation.coverable)
    if not call.may_escalate:
        return Run()  # dsh refuses the wider access, and tells the model why.
    for_tool, for_command = (call.name, level), (call.name, level, line, call.folder) if line else None
    if for_tool in situation.grants or for_command in situation.grants:
        return Run(is_widened=True)
    return AskFirst("", level, for_tool, for_command, rule)


def writes_a_file(call: CallProposed) -> bool:
    return call.name in tools.FILE_WRITERS and call.command != "view"


def wider_level(call: CallProposed) -> str | None:
    """Returns the level that the call asks for, if that is more than it has and it gives a reason."""
    has_reason = bool((call.justification or "").strip())
    return call.level_if_allowed if has_reason and call.level_if_allowed != call.level else None


def _shell_line(call: CallProposed) -> str | None:
    return call.command if call.name in (*tools.SHELLS, tools.TERMINAL_INPUT) else None
