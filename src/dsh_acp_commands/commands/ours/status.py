"""/status"""

import asyncio

from dsh_acp_commands import __version__
from dsh_acp_commands.access.store import RulesUnusable
from dsh_acp_commands.commands.context import Command, Context, Elsewhere, Group
from dsh_acp_commands.dsh.launch import TESTED_VERSION
from dsh_acp_commands.dsh.values import Goal
from dsh_acp_commands.goals.budget import in_words
from dsh_acp_commands.view import goals
from dsh_acp_commands.view.markdown import code, inline
from dsh_acp_commands.view.notices import context_use, job_names, running_jobs
from dsh_acp_commands.view.options import mode_id


async def run(context: Context) -> str:
    state = context.state
    version = await context.dsh_version()
    untested = "" if version == TESTED_VERSION else f" (tested with {TESTED_VERSION})"
    effort = state.effort
    jobs = running_jobs(await context.jobs.jobs())
    rows = {
        "Model": code(f"{state.route.provider}/{state.route.model}") + (f", effort {inline(effort)}" if effort else ""),
        "Mode": mode_id(state),
        "Permission": inline(state.preset or "no presets in this profile"),
        "Goal": _goal(state.goal),
        "Check": await _check(context),
        "Budget": in_words(await context.budgets.budget()) or "none",
        "Running jobs": job_names(jobs) or "none",
        "Context": context_use(state.model, await context.meter.usage()),
        "Folder": code(state.cwd),
        "Thread": code(context.thread_id),
        "Versions": f"dsh-acp-commands {__version__}, dsh {inline(version)}{untested}",
    }
    return "\n".join(f"- **{name}:** {value}" for name, value in rows.items())


async def _check(context: Context) -> str:
    try:
        check = (await asyncio.to_thread(context.access.read)).check
    except RulesUnusable as reason:
        return inline(str(reason))
    return code(check) if check else "none"


def _goal(goal: Goal | None) -> str:
    if goal is None:
        return "none"
    rounds = f"round {goal.rounds_started} of {goal.max_goal_rounds}"
    return f"{goals.named(goal.objective)} ({goals.standing(goal)}, {rounds})"


COMMAND = Command(
    "status",
    run,
    "Show the model, mode, permission, goal, check, budget, jobs and context use",
    beats_skills=True,
    if_held_elsewhere=lambda _: Elsewhere.SHOWS,
    group=Group.THREAD,
)
