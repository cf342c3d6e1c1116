"""/SERVER:PROMPT, for each prompt of the thread's MCP servers."""

import functools
import re
import unicodedata

from dsh_acp_commands.commands.context import Command, Context, Group, in_its_turn
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.values import McpPrompt, McpStatus
from dsh_acp_commands.view.markdown import code, headline, inline
from dsh_acp_commands.view.replies import Refused

# No escapes, as in paths.py.
_WORD = re.compile(r"""(?:([\w-]+)=)?(?:"([^"]*)"|'([^']*)'|“([^”]*)”|(\S+))""")


def command(server: McpStatus, prompt: McpPrompt) -> Command:
    name = "-".join(unicodedata.normalize("NFKC", f"{server.label}:{prompt.name}").lower().split())
    hint = " ".join(f"<{each.name}>" if each.required else f"[{each.name}]" for each in prompt.arguments)
    run = functools.partial(_run, server, prompt, f"/{name} {hint}".rstrip())
    return Command(
        name, run, prompt.description or f"A prompt of {server.label}", hint or None, in_its_turn, group=Group.PROMPTS
    )


def values_in(argument: str, names: list[str]) -> dict[str, str]:
    """In order, or as name=value. The last that is left takes the rest of the line."""
    words = list(_WORD.finditer(argument))
    values = {word[1]: _value(word) for word in words if word[1] in names}
    unnamed, left = [word for word in words if word[1] not in names], [name for name in names if name not in values]
    for index, (name, word) in enumerate(zip(left, unnamed, strict=False)):
        rest = unnamed[index:] if name == left[-1] else [word]
        if len(rest) == 1:
            values[name] = word[0] if word[1] else _value(word)
        else:
            values[name] = "".join(
                each[0] + re.split(r"\S", argument[each.end() :], maxsplit=1)[0] for each in rest
            ).strip()
    return values


def _value(word: re.Match[str]) -> str:
    return next(group for group in word.groups()[1:] if group is not None)


async def _run(server: McpStatus, prompt: McpPrompt, usage: str, context: Context) -> str | None:
    values = values_in(context.argument, [each.name for each in prompt.arguments])
    if missing := [each for each in prompt.arguments if each.required and each.name not in values]:
        named = (code(each.name) + (f" ({inline(each.description)})" if each.description else "") for each in missing)
        return Refused(f"This prompt needs {', '.join(named)}. Usage: {code(usage)}")
    try:
        messages = await context.mcp.server_prompt(server=server.name, name=prompt.name, given=values)
    except DshRefused as error:
        return Refused(
            f"{code(server.label)} gave no prompt: {inline(headline(str(error), 400))}\n\n`/mcp` shows its state."
        )
    context.prompt.files.append("The user's command stands for this prompt, from an MCP server:")
    for message in messages:
        content = message.content.resource or message.content
        if content.data and content.mime_type.startswith("image/"):
            context.prompt.add_image(content.mime_type, content.data)
        elif text := "\n".join(filter(None, [content.uri, content.text])):
            context.prompt.files.append(text if message.role == "user" else f"({message.role}) {text}")
    await context.send(context.prompt)
    return None
