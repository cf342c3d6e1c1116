"""Gets each call its ruling: has the decider judge it, asks the user if need be, and remembers their answers."""

import asyncio

from dsh_acp_commands.access.approvals import ALWAYS, ONCE, PREFIX, REJECT, THIS_COMMAND, Approvals
from dsh_acp_commands.access.decider import Ask, Grant, Refuse, Run, Situation, decide
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.dsh.asks import Approval, CallProposed, Decision, Ruling


class Gatekeeper:
    def __init__(self, approvals: Approvals, project: ProjectAccess) -> None:
        self._approvals, self._project = approvals, project
        self._grants: set[Grant] = set()
        # An answer then also settles the calls that were waiting behind this one.
        self._one_question_at_a_time = asyncio.Lock()

    async def rule_on(self, call: CallProposed, situation: Situation) -> Ruling:
        situation = situation._replace(grants=self._grants)
        verdict = await asyncio.to_thread(decide, call, situation) if call.command else decide(call, situation)
        if isinstance(verdict, Ask):
            async with self._one_question_at_a_time:
                if not self._grants & {verdict.for_tool, verdict.for_command}:
                    return await self._ask(call, verdict)
            verdict = Run(is_widened=bool(verdict.level))
        if isinstance(verdict, Refuse):
            return Ruling(denial=verdict.reason)
        return Ruling(escalation="allowed-once" if verdict.is_widened else None)

    async def answer_hook(self, approval: Approval) -> Decision:
        grant = (approval.tool_name, approval.reason)
        async with self._one_question_at_a_time:
            choice = ONCE.id if grant in self._grants else await self._approvals.ask_for_hook(approval)
            if choice == ALWAYS:
                self._grants.add(grant)
        return _decision(choice)

    async def _ask(self, call: CallProposed, question: Ask) -> Ruling:
        choice = await self._approvals.ask(call, question)
        if grant := {ALWAYS: question.for_tool, THIS_COMMAND: question.for_command}.get(choice or ""):
            self._grants.add(grant)
        elif choice == PREFIX and question.rule:
            await self._project.add_rule(question.rule)
        if question.why and _decision(choice) != "allowed-once":
            return Ruling(denial=f"The user was asked, and did not allow this. {question.why} Do not work around that.")
        return Ruling(escalation=_decision(choice) if question.level else None)


def _decision(choice: str | None) -> Decision:
    return "cancelled" if choice is None else "rejected" if choice == REJECT.id else "allowed-once"
