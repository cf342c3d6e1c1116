"""One run, from its arguments to its exit status."""

import argparse
import asyncio
import contextlib
import json
import os
import sys

from dsh_acp_commands import invocation
from dsh_acp_commands.cli.console import Console
from dsh_acp_commands.cli.flags import Failed, own_command
from dsh_acp_commands.cli.probe_client import ProbeClient
from dsh_acp_commands.cli.run import detached, piped, slips
from dsh_acp_commands.cli.run.conversation import Conversation, Line
from dsh_acp_commands.cli.run.questions import TerminalQuestions
from dsh_acp_commands.cli.run.transcript import Transcript
from dsh_acp_commands.goals.report.result import Figures, Tally, result_of
from dsh_acp_commands.session.away.order import Order
from dsh_acp_commands.view.markdown import counted, first_of
from dsh_acp_commands.wire.transport import Json

_MOST_FILES_NAMED = 20


def run(arguments: argparse.Namespace) -> int:
    if arguments.detach:
        return detached.start_and_leave(arguments)
    order = detached.read_order() if arguments.away else None
    if arguments.away and not order:
        return 1
    console = Console(stderr=arguments.json)
    transcript = Transcript(console)
    outcome = asyncio.run(_work(arguments, order, console, transcript))
    result = outcome["result"]
    _sum_up(outcome, transcript)
    if "-" not in arguments.prompt and piped.has_unread_text():
        print("The text on standard input was not used. To send it, add - as a prompt.", file=sys.stderr)
    if arguments.json:
        print(json.dumps(result, indent=2))
    if result["error"]:
        raise Failed(result["error"])
    return 0 if result["ok"] else 1


async def _work(arguments: argparse.Namespace, order: Order | None, console: Console, transcript: Transcript) -> Json:
    try:
        lines = [Line("", order.prompt)] if order else _lines_of(arguments.prompt)
    except Failed as failure:
        return _failed(None, failure)
    is_attended = bool(sys.stdin) and sys.stdin.isatty() and console.file.isatty() and "-" not in arguments.prompt
    ask_user = TerminalQuestions(console, transcript.flush).ask if is_attended else None
    # With nobody to send the next prompt, a goal has to end inside its own.
    argv = [word for word in own_command(arguments) if word != "--background-goals"]
    client = ProbeClient(argv, None, transcript.update, ask_user)
    conversation = Conversation(client, transcript)
    conversation.stop_on_signals()
    try:
        with _awake():
            await conversation.open(arguments.thread, order, continues=arguments.continues, is_attended=is_attended)
            return await _converse(conversation, lines, is_new=not (arguments.thread or arguments.continues))
    except Failed as failure:
        return _failed(conversation.thread, failure)
    finally:
        await client.close()


async def _converse(conversation: Conversation, lines: list[Line], *, is_new: bool) -> Json:
    error = None
    try:
        await conversation.refuse_mistyped_commands([each.shown for each in lines if not each.is_message])
        await conversation.send_all(lines)
    except Failed as failure:
        error = failure
    try:
        outcome = await conversation.outcome()
    except Failed as failure:
        raise error or failure from None
    result = outcome["result"]
    if error and not result["error"]:
        result |= {"ok": False, "outcome": "error", "error": str(error)}
    if is_new and not outcome["hasAskedTheModel"]:
        with contextlib.suppress(Failed):
            await conversation.delete_the_thread()
            result["sessionId"] = None
    return outcome


def _lines_of(prompts: list[str]) -> list[Line]:
    if damage := slips.damage_by_the_shell(prompts, is_git_bash="MSYSTEM" in os.environ):
        raise Failed(f"{damage} No prompt was sent.")
    if prompts.count("-") > 1:
        raise Failed("Standard input can be read only once, so give - only once. No prompt was sent.")
    return [
        Line("(standard input)", [{"type": "text", "text": piped.read_message()}], is_message=True)
        if prompt == "-"
        else Line(prompt, [{"type": "text", "text": prompt}])
        for prompt in prompts
    ]


def _awake() -> contextlib.AbstractContextManager[object]:
    """Keeps the machine from going to sleep for idleness, where the system has a way to."""
    import wakepy  # It loads while the server starts.

    return wakepy.keep.running(on_fail="pass")


def _failed(thread: str | None, failure: Failed) -> Json:
    return {"result": result_of(thread, Tally(error=str(failure)), Figures())}


def _sum_up(outcome: Json, transcript: Transcript) -> None:
    result = outcome["result"]
    if not result["report"]:
        if changed := result["changedFiles"]:
            transcript.line(f"\n{counted(len(changed), 'file')} changed: {first_of(changed, _MOST_FILES_NAMED)}.")
        for need in result["needsYou"]:
            transcript.say(f"\n**Needs you:** {need}\n")
    thread = result["sessionId"]
    if not thread:
        transcript.flush()
        return
    transcript.line(
        f"\nOutcome: {result['outcome']}. An editor's history in this folder has the thread {thread}.", "bold"
    )
    if outcome.get("canResume"):
        transcript.line(f"To go on here, run {invocation.command('run', '--thread', thread, '/goal resume')}.")
