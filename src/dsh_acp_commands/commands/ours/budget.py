"""/budget"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.dsh.values import Budget
from dsh_acp_commands.goals import budget


async def run(context: Context) -> str:
    if context.argument:
        try:
            wanted = Budget() if context.argument.lower() == "off" else budget.parse(context.argument)
        except budget.BadLimit as problem:
            return f"{problem} Nothing was changed."
        await context.budgets.set_budget(budget=wanted)
    if limit := budget.in_words(await context.budgets.budget()):
        return f"Each run of a goal in this thread pauses after {limit}. `/budget off` drops that."
    return f"Goals in this thread have no budget. {budget.USAGE}"


COMMAND = Command(
    "budget", run, "Bound the tokens or the time of each run of a goal", "[limit | off]", group=Group.WORK
)
