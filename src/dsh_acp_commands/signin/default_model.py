"""Which provider and model a new thread gets. docs/models.md gives the order."""

from dsh_acp_commands.dsh.providers import Survey
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import ACCOUNT, DEEPSEEK, Catalogue, Route
from dsh_acp_commands.signin.servers.ollama import variant_of

# The stock bridge and the forked one both ship with this model, which the catalogue lacks. Only another is a choice.
SHIPPED = (DEEPSEEK, "deepseek-v4-flash")
_DSHS_ROW = "agent-default-model"


async def for_new_thread(supervisor: Supervisor) -> Route:
    found = await supervisor.calls.survey(only_on=True)
    return default_route(supervisor.model_flags, found, supervisor.catalogue)


def default_route(flags: dict[str, str], found: Survey, catalogue: Catalogue) -> Route:
    """Where `login` has made a variant of an Ollama model, that serves in its place."""
    route = _chosen_route(flags, found, catalogue)
    variant = variant_of(route.model)
    return route.replacing(model=variant) if variant in _models_of(route.provider, catalogue) else route


def _chosen_route(flags: dict[str, str], found: Survey, catalogue: Catalogue) -> Route:
    provider, model, base = flags.get("provider"), flags.get("model"), _configured(found)
    signed_in = [each.id for each in found.providers if each.is_on and each.is_signed_in]
    lacks_key = not provider and base.provider == DEEPSEEK and DEEPSEEK not in signed_in
    if lacks_key and (working := _working(signed_in, model, found, catalogue)):
        return working
    if model:
        return Route(provider=provider or base.provider, model=model)
    if not provider or provider == base.provider:
        return base
    facts = found.find(provider)
    models = [*_models_of(provider, catalogue), *(facts.model_ids if facts else []), base.model]
    return Route(provider=provider, model=models[0])


def chosen_row(found: Survey) -> str | None:
    """Returns the id of the bridge's row in which the user has chosen a model."""
    routes = {name: found.row_routes.get(name) for name in ("acp-commands", "acp")}
    return next((name for name, route in routes.items() if route and (route.provider, route.model) != SHIPPED), None)


def source_of(route: Route, flags: dict[str, str], found: Survey) -> str:
    """Says where the default comes from, and how to change it."""
    by_flag = "`--model NAME` before `install` sets another."
    if flags:
        return f"It comes from {' and '.join(f'--{name}' for name in flags)}."
    configured = _configured(found)
    if route.provider != configured.provider:
        return f"It stands in for DeepSeek's, which has no key. {by_flag}"
    row = chosen_row(found) or _DSHS_ROW
    if file := found.row_files.get(row):
        return f"It comes from the row {row} in {file}. Change it there, or {by_flag}"
    return f"It is dsh's own default, from its row {row}. {by_flag}"


def _configured(found: Survey) -> Route:
    row = chosen_row(found)
    return found.row_routes[row] if row else found.dsh_default or Route(provider=SHIPPED[0], model=SHIPPED[1])


def _working(signed_in: list[str], model: str | None, found: Survey, catalogue: Catalogue) -> Route | None:
    """What the user chose in `dsh web`, their account, or else any provider that is signed in."""
    if not model and found.web_default and found.web_default.provider in signed_in:
        return found.web_default
    routes = (
        Route(provider=provider, model=each)
        for provider in sorted(signed_in, key=lambda name: name != ACCOUNT)
        for each in _models_of(provider, catalogue)
        if model is None or each in (model, variant_of(model))
    )
    return next(routes, None)


def _models_of(provider: str, catalogue: Catalogue) -> list[str]:
    return [model.id for each in catalogue.providers if each.id == provider for model in each.models]
