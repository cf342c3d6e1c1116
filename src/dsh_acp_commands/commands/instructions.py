"""Sets the model to work with one of the texts in prompts/. The thread keeps the command as it was typed."""

from pathlib import Path

from dsh_acp_commands.commands.context import Context


async def send_with(name: str, context: Context) -> None:
    context.prompt.files.append((Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8"))
    await context.send(context.prompt)
