"""run: works on some prompts with no editor, and leaves a thread that an editor can open."""

import argparse
import asyncio
import contextlib
import json
import os
import signal
import sys

from rich.console import Console
from rich.text import Text

from dsh_acp_commands.cli import run_slips
from dsh_acp_commands.cli.flags import Failed, own_command
from dsh_acp_commands.cli.probe_client import ProbeClient
from dsh_acp_commands.cli.probe_report import Report
from dsh_acp_commands.cli.terminal_questions import TerminalQuestions
from dsh_acp_commands.commands.recognise import invocation_in
from dsh_acp_commands.commands.slips import intent_of
from dsh_acp_commands.goals.outcome import SUCCESSES
from dsh_acp_commands.wire.transport import Json

_STOP_SECONDS = 20
_OUTCOME_SECONDS = 60


def run(arguments: argparse.Namespace) -> int:
    # With nobody to send the next prompt, a goal has to end inside its own.
    argv = [word for word in own_command(arguments) if word != "--background-goals"]
    console = Console(soft_wrap=True, stderr=arguments.json)
    result = asyncio.run(_work(argv, arguments.prompt, console))
    if arguments.json:
        print(json.dumps(result, indent=2))
    if result["sessionId"]:
        said = (
            f"\nOutcome: {result['outcome']}. An editor's history in this folder has the thread {result['sessionId']}."
        )
        console.print(Text(said, "bold"))
    if result["error"]:
        raise Failed(result["error"])
    return 0 if result["ok"] else 1


async def _work(argv: list[str], prompts: list[str], console: Console) -> Json:
    result: Json = {"version": 1, "ok": False, "outcome": "error", "error": None, "sessionId": None}
    result |= {"goals": [], "cost": None, "tokens": None, "changedFiles": None}
    report, stop, loop = Report(console), asyncio.Event(), asyncio.get_running_loop()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: loop.call_soon_threadsafe(stop.set))
    is_attended = bool(sys.stdin) and sys.stdin.isatty() and console.file.isatty()
    client = ProbeClient(argv, None, report.update, TerminalQuestions(console).ask if is_attended else None)
    try:
        try:
            if damage := run_slips.damage_by_the_shell(prompts, is_git_bash="MSYSTEM" in os.environ):
                raise Failed(f"{damage} No prompt was sent.")
            result["sessionId"] = (await client.open_thread())[1]
            await _refuse_mistyped_commands(client, result["sessionId"], prompts, report)
            result["outcome"] = await _send_all(client, result["sessionId"], prompts, report, stop)
        except Failed as failure:
            result["error"] = str(failure)
        with contextlib.suppress(Failed) if result["error"] else contextlib.nullcontext():
            result |= await client.request(
                "_dsh-acp-commands/outcome", timeout=_OUTCOME_SECONDS, sessionId=result["sessionId"]
            )
    finally:
        await client.close()
    if result["outcome"] == "done":
        result["outcome"] = _outcome_of(result["goals"], prompts)
    return result | {"ok": result["outcome"] in ("done", *SUCCESSES)}


async def _refuse_mistyped_commands(
    client: ProbeClient, session: str | None, prompts: list[str], report: Report
) -> None:
    def find_mistyped() -> list[tuple[str, str]]:
        menu = {command["name"] for command in report.commands} | set(run_slips.GUARDED)
        return [(prompt, meant) for prompt in prompts if (meant := run_slips.command_meant(prompt, menu))]

    if find_mistyped():
        # It may be a skill or a command file, and a command brings the menu up to date.
        await client.prompt(session, "/help")
    if mistyped := find_mistyped():
        prompt, meant = mistyped[0]
        raise Failed(f"{prompt.split()[0]} is no command. Did you mean /{meant}, and then a space? No prompt was sent.")


async def _send_all(
    client: ProbeClient, session: str | None, prompts: list[str], report: Report, stop: asyncio.Event
) -> str:
    for prompt in prompts:
        if stop.is_set():
            break
        report.begin(prompt)
        answer, stopping = asyncio.create_task(client.prompt(session, prompt)), asyncio.create_task(stop.wait())
        await asyncio.wait([answer, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not stopping.cancel():
            await client.cancel(session)
        with contextlib.suppress(TimeoutError):
            report.finish(reason := await asyncio.wait_for(answer, _STOP_SECONDS))
            if reason == "max_tokens":
                raise Failed("The reply reached the model's output limit, so the prompt is not done.")
        if run_slips.is_refused_setting(prompt, "".join(report.turns[-1]["reply"])):
            raise Failed(f"{prompt} was refused, so the prompts after it were not sent.")
    return "stopped" if stop.is_set() else "done"


def _sets_a_goal(prompt: str) -> bool:
    goal = invocation_in(prompt, ["goal"])
    return bool(goal and goal.argument and not intent_of(goal.argument))


def _outcome_of(goals: list[str], prompts: list[str]) -> str:
    """The first goal that fell short decides. dsh refuses a goal while another is unfinished."""
    endings = goals + ["not-started"] * (sum(map(_sets_a_goal, prompts)) - len(goals))
    return next((each for each in endings if each not in SUCCESSES), endings[-1] if endings else "done")
