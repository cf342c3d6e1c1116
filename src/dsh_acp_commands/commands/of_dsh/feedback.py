"""/feedback, which can upload the whole thread."""

from urllib.parse import urlsplit

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.protocol.updates import Button
from dsh_acp_commands.view.markdown import code
from dsh_acp_commands.view.replies import Refused


async def run(context: Context) -> str | None:
    uploads = context.argument and context.catalogue.uploads_feedback
    if uploads and await context.holds_secrets():
        return Refused(
            "The feedback was not sent, because it uploads this thread's log, and that holds a secret which was "
            "withheld from the model. Send it from a new thread."
        )
    if uploads and not await _agrees(context):
        return Refused("The feedback was not sent, and nothing was uploaded.")
    await context.run_in_dsh(context.argument)
    return None


async def _agrees(context: Context) -> bool:
    host = urlsplit(context.catalogue.feedback_url or "").hostname
    text = (
        "Sending feedback uploads this whole conversation so far, with your prompts, the replies, and the files "
        f"and command output in it, to dsh's telemetry service{f' at {code(host)}' if host else ''}."
    )
    yes, no = Button("send", "Upload and send", "allow_once"), Button("keep", "Do not send", "reject_once")
    return await context.confirm("Send feedback with this conversation", text, yes, no)


COMMAND = Command("feedback", run, group=Group.OTHER)
