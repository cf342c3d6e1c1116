"""/budget"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.commands.slips import Intent, intent_of
from dsh_acp_commands.dsh.goal_values import Budget
from dsh_acp_commands.goals import budget
from dsh_acp_commands.view.replies import Refused


async def run(context: Context) -> str:
    intent = intent_of(context.argument)
    if context.argument and intent is not Intent.SHOW:
        try:
            wanted = Budget() if intent is Intent.CLEAR else budget.parse(context.argument)
        except budget.BadLimit as problem:
            return Refused(f"{problem} Nothing was changed.")
        if wanted.dollars and not (await context.meter.cost()).is_model_priced:
            return Refused(
                f"{budget.no_price(context.state.route.model)} Limit the tokens or the time. Nothing was changed."
            )
        await context.budgets.set_budget(budget=wanted)
        if context.leads_to_a_goal:
            return ""  # The goal's first line gives the budget.
    if limit := budget.in_words(await context.budgets.budget()):
        return (
            f"A goal in this thread pauses after {limit}, counted from its start or from `/goal resume`. `/budget "
            "off` removes the limit."
        )
    return f"Goals in this thread have no budget. {budget.USAGE}"


COMMAND = Command(
    "budget",
    run,
    "Limit a goal's cost, tokens or time",
    "[$2 1h 500k | off]",
    beats_skills=True,
    group=Group.WORK,
    is_setting=True,
    details=budget.USAGE,
)
