"""Gets each call its ruling: has the decider judge it, asks the user if need be, and remembers their answers."""

import asyncio
from collections.abc import Awaitable, Callable

from dsh_acp_commands.access import platform_notes
from dsh_acp_commands.access.approvals import ALWAYS, FOR_GOOD, ONCE, PREFIX, REJECT, THIS_COMMAND, Approvals
from dsh_acp_commands.access.dangers import LOSE_DATA
from dsh_acp_commands.access.decider import AskFirst, Grant, Refuse, Run, decide
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.situation import SituationFinder
from dsh_acp_commands.dsh import tools
from dsh_acp_commands.dsh.asks import Approval, CallProposed, Decision, Ruling
from dsh_acp_commands.dsh.needs import Needs
from dsh_acp_commands.view.for_model import WHEN_AWAY
from dsh_acp_commands.view.markdown import code, headline

_NOW_OUTSIDE = (
    "**Commands now run outside the sandbox** whenever the model asks for that, with no question. "
    "That lasts until you reopen this thread."
)


class Gatekeeper:
    def __init__(self, approvals: Approvals, project: ProjectAccess, situations: SituationFinder, needs: Needs) -> None:
        self._approvals = approvals
        self._project = project
        self._situations = situations
        self._needs = needs
        self._grants: set[Grant] = set()
        self._guarded_writes: set[int] = set()
        # An answer then also settles the calls that were waiting behind this one.
        self._one_question_at_a_time = asyncio.Lock()

    async def rule_on(self, call: CallProposed, *, goal_objection: str | None, searches_at_deepseek: bool) -> Ruling:
        without_a_copy = await self._situations.without_a_copy(call)

        def judged(access: Access) -> Run | AskFirst | Refuse:
            situation = self._situations.situation_of(call, access)._replace(
                grants=self._grants,
                goal_objection=goal_objection,
                are_rules_damaged=self._project.is_damaged,
                searches_at_deepseek=searches_at_deepseek,
                without_a_copy=without_a_copy if LOSE_DATA.id not in access.removed_defaults else [],
            )
            if situation.names_gits_programs:
                self._guarded_writes.add(call.call)
            return decide(call, situation)

        decision = await self._project.with_access(judged)
        if isinstance(decision, AskFirst):
            async with self._one_question_at_a_time:
                if not self._grants & {decision.for_tool, decision.for_command}:
                    return await self._ask(call, decision)
            decision = Run(is_widened=bool(decision.level))
        if isinstance(decision, Refuse):
            return Ruling(denial=decision.reason)
        escalation: Decision | None = "allowed-once" if decision.is_widened else None
        return Ruling(escalation=escalation, is_under_rule=decision.is_under_rule, only_reads=decision.only_reads)

    @property
    def answers_for_this_thread(self) -> list[str]:
        return sorted(" ".join(grant) for grant in self._grants)

    def take_approved_write(self, call: int) -> bool:
        """For a call that has been let through: returns whether it writes one of git's hooks or settings."""
        is_guarded = call in self._guarded_writes
        self._guarded_writes.discard(call)
        return is_guarded

    async def may_start_sandbox(self) -> bool:
        """On Windows the first sandboxed command changes the project's permissions for good, so the user is asked."""
        project = self._project.folders[0]
        if not platform_notes.would_change_permissions(project):
            return True
        async with self._one_question_at_a_time:
            if platform_notes.would_change_permissions(project) and await self._agrees_to_permissions():
                platform_notes.agree_to_permissions(project)
        return not platform_notes.would_change_permissions(project)

    async def answer_hook(self, approval: Approval) -> Decision:
        grant = (approval.tool_name, approval.reason)
        async with self._one_question_at_a_time:
            if grant in self._grants:
                return "allowed-once"
            what = f"{code(approval.tool_name)} needed your approval"
            choice = await self._put(what, lambda: self._approvals.ask_for_hook(approval))
            if choice == ALWAYS:
                self._grants.add(grant)
        return "rejected" if self._approvals.is_away else _decision(choice)

    async def _agrees_to_permissions(self) -> bool:
        what = "The sandbox needed your leave to change this folder's permissions"
        return await self._put(what, self._approvals.ask_about_permissions) == ONCE.id

    async def _put(self, what: str, ask: Callable[[], Awaitable[str | None]]) -> str | None:
        """Whatever ends the wait, the thread's log then says what is still open."""
        if self._approvals.is_away:
            await self._needs.open(f"{what}, and was refused because nobody was there.")
            return None
        need = await self._needs.open(f"{what}, and got no answer.")
        choice = await ask()
        if choice == REJECT.id:
            await self._needs.reword(need, f"{what}, and was refused.")
        elif choice:
            await self._needs.close(need)
        return choice

    async def _ask(self, call: CallProposed, question: AskFirst) -> Ruling:
        choice = await self._put(_wanted_by(call, question), lambda: self._approvals.ask(call, question))
        if self._approvals.is_away:
            why_and_what = f"{question.why} {WHEN_AWAY}".lstrip()
            return Ruling(denial=f"This needs the user's approval, so it was refused. {why_and_what}")
        choice = ALWAYS if question.yes_lasts and choice == ONCE.id else choice
        if grant := {ALWAYS: question.for_tool, THIS_COMMAND: question.for_command}.get(choice or ""):
            self._grants.add(grant)
        elif choice == PREFIX and (rule := question.rule):
            await self._project.remember(lambda access: access.with_rule(rule))
        elif choice == FOR_GOOD:
            await self._project.remember(
                lambda access: access.agreeing_to(each.as_agreed for each in question.for_good)
            )
        if choice == ALWAYS and question.level == tools.NO_SANDBOX and call.name in tools.SHELLS:
            self._project.say_once(_NOW_OUTSIDE)
        if question.why and _decision(choice) != "allowed-once":
            return Ruling(denial=f"The user was asked, and did not allow this. {question.why} Do not work around that.")
        return Ruling(
            escalation=_decision(choice) if question.level else None,
            only_reads=question.only_reads,
            lifts_sandbox=question.lifts_sandbox,
        )


def _wanted_by(call: CallProposed, question: AskFirst) -> str:
    subject = call.command if call.name in tools.SHELLS else f"{call.name} {call.path or call.composed_url or ''}"
    outside = question.level == tools.NO_SANDBOX or question.lifts_sandbox
    wanted = "wanted to run outside the sandbox" if outside else "needed your approval"
    return f"{code(headline(subject or call.name, 200))} {wanted}"


def _decision(choice: str | None) -> Decision:
    return "cancelled" if choice is None else "rejected" if choice == REJECT.id else "allowed-once"
