"""/usage"""

import asyncio

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.dsh.goal_values import Cost
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.values import ACCOUNT
from dsh_acp_commands.view.costs import estimate
from dsh_acp_commands.view.markdown import inline
from dsh_acp_commands.view.notices import context_use

_BALANCE_SECONDS = 5


async def run(context: Context) -> str:
    tokens, usage = await context.meter.tokens(), await context.meter.usage()
    written = [f"- Input written to the cache: {tokens.cache_write_tokens:,}"] if tokens.cache_write_tokens else []
    lines = [
        *_of_the_whole(await context.meter.cost()),
        "**Tokens of this thread's replies**, without its subagents'\n",
        f"- Input, not cached: {tokens.uncached_input_tokens:,}",
        f"- Input read from the cache: {tokens.cache_read_tokens:,}",
        *written,
        f"- Output: {tokens.output_tokens:,}",
        f"\n**Context:** {context_use(context.state.model, usage)}. By dsh's estimate:\n",
        f"- System prompt: {tokens.system_tokens:,}",
        f"- Tools: {tokens.tools_tokens:,}",
        f"- Messages: {tokens.message_tokens:,}",
    ]
    if any(each.id == ACCOUNT and each.is_signed_in for each in context.catalogue.providers):
        lines.append(f"\n**DeepSeek account:** {await _balance(context)}")
    return "\n".join(lines)


def _of_the_whole(cost: Cost) -> list[str]:
    if not cost.tokens:
        return ["This thread has cost nothing yet.\n"]
    return [
        f"**This thread has used {cost.tokens:,} tokens**, with its subagents, summaries and failed tries. "
        f"{estimate(cost)} "
        f"{cost.cached / (cost.sent or 1):.0%} of its input came from the provider's cache.\n"
    ]


async def _balance(context: Context) -> str:
    try:
        wallets = await asyncio.wait_for(context.balance(), _BALANCE_SECONDS)
    except (DshRefused, TimeoutError):
        wallets = []
    return (
        inline(", ".join(f"{each.balance} {each.currency}" for each in wallets)) or "its balance is not available now."
    )


COMMAND = Command(
    "usage",
    run,
    "Show the thread's cost and tokens, what fills the context, and an account's balance",
    group=Group.THREAD,
)
