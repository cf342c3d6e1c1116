"""/model"""

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.view.markdown import code, inline
from dsh_acp_commands.view.options import model_value, nearest, providers
from dsh_acp_commands.view.replies import Refused

MOST_LISTED = 30


async def run(context: Context) -> str:
    route, wanted = context.state.route, context.argument
    offered = providers(context.catalogue, route)
    routes = {f"{each.id}/{model.id}": (each.id, model.id) for each in offered for model in each.models}
    if not wanted:
        lines = [f"The model is {code(f'{route.provider}/{route.model}')}. `/model ID` sets another.\n"]
        for each in offered:
            more = f", and {len(each.models) - MOST_LISTED} more" if len(each.models) > MOST_LISTED else ""
            lines.append(f"- {code(each.id)}: {', '.join(code(model.id) for model in each.models[:MOST_LISTED])}{more}")
        return "\n".join(lines)
    # An id that this provider has, or a full name, beats the same id elsewhere.
    exact = [name for name in (f"{route.provider}/{wanted}", wanted) if name in routes][:1]
    found = exact or [name for name, (_, model) in routes.items() if wanted.lower() in (name.lower(), model.lower())]
    if len(found) > 1:
        return Refused(
            f"Several providers have that model, so nothing was changed. Use {' or '.join(map(code, found))}."
        )
    if not found:
        similar = inline(nearest(wanted, routes))
        return Refused(f"There is no model {code(wanted)}, so nothing was changed. Use one such as {similar}")
    await context.choose("model", model_value(*routes[found[0]]))
    state, reply = context.state, f"The model is now {code(found[0])}."
    if route.reasoning_effort and state.model.reasoning and state.effort != route.reasoning_effort:
        reply += " The effort is back at its default" + (f", {code(state.effort)}." if state.effort else ".")
    return reply


COMMAND = Command("model", run, "List the models, or set one", "[id]", group=Group.SETTINGS, is_setting=True)
