"""Parses the command line, and imports only the subcommand that it names."""

import argparse
import importlib
import io
import os
import sys

from dsh_acp_commands import __version__
from dsh_acp_commands.cli.flags import Failed, add_serving_flags
from dsh_acp_commands.cli.terminal import guard_the_streams


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dsh-acp-commands",
        description="DeepSeek Harness for ACP editors, with its slash commands. With no subcommand, serves on stdio.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    add_serving_flags(parser)
    subcommands = parser.add_subparsers(dest="subcommand", title="subcommands", metavar="SUBCOMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return subcommands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    probe = add("probe", "show the command menu and the replies to some prompts, without an editor")
    probe.add_argument("prompt", nargs="*", metavar="PROMPT", help="sent in order, to one thread")
    probe.add_argument("--prompts", default="", metavar='"A;B"', help="more prompts, separated by semicolons")
    probe.add_argument("--agent", metavar="COMMAND", help="drive another ACP agent")
    probe.add_argument("--json", action="store_true", help="print one JSON document at the end")
    probe.add_argument("--timeout", type=_seconds, default=120, metavar="SECONDS", help="for each step (default 120)")
    run = add("run", "work on some prompts in the current folder with no editor; the thread stays")
    run.add_argument("prompt", nargs="+", metavar="PROMPT", help="sent in order, to one thread; - is standard input")
    which = run.add_mutually_exclusive_group()
    which.add_argument("--continue", dest="continues", action="store_true", help="go on in this folder's latest thread")
    which.add_argument("--thread", metavar="ID", help="go on in this thread")
    for step_of_away in ("--detach", "--away"):
        run.add_argument(step_of_away, action="store_true", help=argparse.SUPPRESS)
    run.add_argument("--json", action="store_true", help="print the outcome as JSON, and the work on stderr")

    threads = add("threads", "list the threads of the current folder, with their state and last outcome")
    threads.add_argument("--json", action="store_true", help="print one JSON document")

    install, uninstall = add("install", "add our entry to an editor"), add("uninstall", "take our entry out again")
    for setup in (install, uninstall):
        setup.add_argument("--editor", choices=["zed", "jetbrains"], default="zed", help="default: zed")
        setup.add_argument("--settings", metavar="FILE", help="the settings file, if it is not in its usual place")
        setup.add_argument("--dry-run", action="store_true", help="say what would change, and write nothing")
    install.add_argument("--keep-flags", action="store_true", help="keep the serving flags that the entry has")
    uninstall.add_argument("--all", action="store_true", help="undo every install, whatever its editor or file")
    doctor = add("doctor", "check dsh, the model, the key, the sandbox and the editor entry")
    doctor.add_argument("--json", action="store_true", help="print one JSON document")
    login = add("login", "sign in to DeepSeek, or to the provider that --provider names; a key is typed or piped in")
    way = login.add_mutually_exclusive_group()
    way.add_argument("--account", action="store_true", help="sign in to a DeepSeek account, in the browser")
    way.add_argument("--base-url", metavar="URL", help="add the OpenAI-compatible server at this address")
    logout = add("logout", "remove the stored key of DeepSeek, or of the provider that --provider names")
    logout.add_argument("--account", action="store_true", help="sign out of the DeepSeek account")
    return parser


def _seconds(text: str) -> float:
    seconds = float(text) if text.replace(".", "", 1).isdecimal() else 0
    if seconds <= 0:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return seconds


def _agree_with_the_editor(arguments: argparse.Namespace) -> None:
    from dsh_acp_commands.cli import editors_entry  # Not for start-up to import.

    # A goal that an editor has started has that editor's own settings.
    is_the_editors = arguments.subcommand == "run" and (arguments.detach or arguments.away)
    arguments.agreement = editors_entry.Agreement() if is_the_editors else editors_entry.adopt(arguments)
    if arguments.subcommand != "doctor":
        for line in filter(None, arguments.agreement):
            print(line, file=sys.stderr)


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8" and sys.platform != "win32":
        # Editors and dsh spell paths in UTF-8 whatever the locale, and only a new interpreter can follow them.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "dsh_acp_commands", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A legacy console cannot show every character.
    arguments = build_parser().parse_args()
    if arguments.subcommand:
        guard_the_streams()
    if arguments.subcommand in ("login", "logout", "doctor", "run", "threads"):
        _agree_with_the_editor(arguments)
    subcommand = importlib.import_module(f"dsh_acp_commands.cli.{arguments.subcommand or 'serve'}")
    try:
        return int(subcommand.run(arguments))
    except Failed as failure:
        print(f"dsh-acp-commands: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
