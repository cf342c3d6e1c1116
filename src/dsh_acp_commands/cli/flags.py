"""The serving flags, which every subcommand shares."""

import argparse
import os
from pathlib import Path

from dsh_acp_commands import invocation
from dsh_acp_commands.dsh.launch import Launch
from dsh_acp_commands.wire.log import WireLog

SLEEP_AFTER = 900


class Failed(Exception):
    """Ends the program with this message, which names the cause and the next step."""


def add_serving_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group("serving flags, given before any subcommand")
    flags.add_argument("--dsh", type=_program, metavar="PATH", help="the dsh to run (default: the bundled one)")
    flags.add_argument("--provider", help="the provider for new threads (default: the profile's)")
    flags.add_argument("--model", help="the model for new threads (default: the profile's)")
    flags.add_argument(
        "--patch",
        type=absolute_path,
        action="append",
        default=[],
        metavar="FILE",
        help="a patch file for dsh; repeatable",
    )
    flags.add_argument("--background-goals", action="store_true", help="/goal returns at once, and works afterwards")
    flags.add_argument(
        "--editor-files",
        choices=["auto", "on", "off"],
        help="file tools use the editor's buffers, with its review (default: auto, which is on for Zed)",
    )
    flags.add_argument(
        "--sleep-after",
        type=_idle_seconds,
        metavar="SECONDS",
        help=f"end an idle dsh after this long, until it is needed (default {SLEEP_AFTER}; 0 is never)",
    )
    flags.add_argument("--notify", metavar="COMMAND", help="run this when a goal ends, with the outcome on its stdin")
    flags.add_argument("--private", action="store_true", help="no telemetry, and no request for a thread's title")
    flags.add_argument("--log-file", type=absolute_path, metavar="FILE", help="record both links, without keys")


def absolute_path(text: str) -> str:
    """Absolute, because an editor starts us in the project's folder."""
    return str(Path(text).expanduser().absolute())


def _idle_seconds(text: str) -> str:
    """It stays text, because `install` writes it into the editor's entry."""
    if not (text.isascii() and len(text) < 10 and text.replace(".", "", 1).isdecimal()):
        raise argparse.ArgumentTypeError("give a number of seconds, or 0 for never")
    return text


def _program(text: str) -> str:
    return absolute_path(text) if "/" in text or os.sep in text else text


def launch_of(arguments: argparse.Namespace) -> Launch:
    return Launch(arguments.dsh, tuple(arguments.patch), arguments.private)


def open_log(arguments: argparse.Namespace, *, echo: bool = False) -> WireLog:
    try:
        return WireLog(arguments.log_file, echo=echo)
    except OSError as error:
        raise Failed(f"Cannot write {arguments.log_file}: {error.strerror}. Give --log-file another path.") from None


def model_flags(arguments: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in ("provider", "model") if (value := getattr(arguments, name))}


def own_command(arguments: argparse.Namespace) -> list[str]:
    """The command line that serves with these flags, whatever the PATH."""
    command = invocation.program()
    for name in ("dsh", "provider", "model", "log_file", "editor_files", "sleep_after", "notify"):
        if value := getattr(arguments, name):
            command += [f"--{name.replace('_', '-')}", value]
    for patch in arguments.patch:
        command += ["--patch", patch]
    return command + [
        f"--{name.replace('_', '-')}" for name in ("background_goals", "private") if getattr(arguments, name)
    ]
