"""/review"""

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.commands.instructions import send_with


async def run(context: Context) -> None:
    if unsaved := await context.unsaved():
        context.say(f"`/review` sees only saved files, and so not the unsaved text in {unsaved}.")
    await send_with("review", context)


COMMAND = Command(
    "review",
    run,
    "Have the model review the uncommitted changes in saved files, or what you name",
    "[focus]",
    in_its_turn,
    group=Group.WORK,
)
