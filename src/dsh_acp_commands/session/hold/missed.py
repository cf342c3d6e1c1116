"""Hands the pump what a thread's log gained while this window did not hold it."""

from dsh_acp_commands.dsh import events
from dsh_acp_commands.dsh.thread import Thread
from dsh_acp_commands.session.inbox import Inbox, Missed
from dsh_acp_commands.view.projection import Projection


async def pass_on_missed(thread: Thread, inbox: Inbox, *, after_crash: bool) -> bool:
    """Returns whether anything happened elsewhere."""
    missed = False
    async for event in thread.unseen():
        if isinstance(event, events.PlanModeChanged):
            continue  # The picker shows it.
        if after_crash and not missed and not isinstance(event, events.TurnStarted | events.CommandStarted):
            continue  # This is dsh's repair of the turn that the editor has seen fail.
        # A job's end or a new title changes what is already on the screen, and leaves nothing to head.
        if not missed and not isinstance(event, events.JobEnded | events.Title):
            missed = True
            inbox.note("**Meanwhile, in another window:**")
        inbox.put(Missed(event))
    if missed:
        inbox.show(Projection.wrap_up)
        inbox.note("**The thread goes on in this window.**")
    return missed
