"""threads: lists this folder's threads, with what each is at and how its last goal ended."""

import argparse
import json
from datetime import datetime
from pathlib import Path

from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.protocol.updates import ListedThread
from dsh_acp_commands.server.history import History
from dsh_acp_commands.session.hold.handover import Handover
from dsh_acp_commands.view.markdown import headline
from dsh_acp_commands.wire.transport import Json


def run(arguments: argparse.Namespace) -> int:
    handover = Handover()
    threads = [_entry_for(each, handover) for each in with_dsh(arguments, _all_in_this_folder)]
    if arguments.json:
        print(json.dumps(threads, indent=2))
    else:
        print("\n".join(map(_in_a_line, threads)) or "This folder has no threads.")
    return 0


async def _all_in_this_folder(supervisor: Supervisor) -> list[ListedThread]:
    history = History(supervisor)
    threads, cursor = await history.page(str(Path.cwd()), None, is_thorough=True)
    while cursor:
        more, cursor = await history.page(str(Path.cwd()), cursor)
        threads += more
    return threads


def _entry_for(thread: ListedThread, handover: Handover) -> Json:
    presence = handover.presence_of(thread.id)
    state = presence.state if presence else "idle"
    was_cut_off = thread.is_report_due and state == "idle"
    return {
        "sessionId": thread.id,
        "title": thread.title,
        "updatedAt": thread.updated_at,
        "state": state,
        "outcome": "stopped" if was_cut_off else thread.outcome,
    }


def _in_a_line(entry: Json) -> str:
    updated = datetime.fromisoformat(entry["updatedAt"]).astimezone()
    doing = ", ".join(filter(None, [entry["state"], entry["outcome"]]))
    return f"{entry['sessionId']}  {updated:%Y-%m-%d %H:%M}  {doing:16}  {headline(entry['title'], 200)}"
