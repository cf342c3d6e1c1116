"""The pickers: a thread's state as config options and modes, and a picked value as a change of that state."""

import json

from dsh_acp_commands.core.markdown import code
from dsh_acp_commands.core.updates import Json
from dsh_acp_commands.dsh.records import Change, Choice, Provider, Route, ThreadState

_MODES = [
    Choice(id="default", name="Default", description="Work on the task"),
    Choice(id="plan", name="Plan", description="Look around and propose a plan before changing anything"),
]
_PROVIDER_DEFAULT = Choice(id="", name="Provider default")
_NO_SANDBOX = "danger-full-access"


class BadOption(Exception):
    """The message lists what can be chosen."""


def mode_id(state: ThreadState) -> str:
    return "plan" if state.planning else "default"


def pickers(state: ThreadState) -> Json:
    """The fields of a session response. Some editors read only the one, and some only the other."""
    if state.planning is None:
        return {"configOptions": config_options(state)}
    modes = {"currentModeId": mode_id(state), "availableModes": [mode.model_dump() for mode in _MODES]}
    return {"configOptions": config_options(state), "modes": modes}


def config_options(state: ThreadState) -> list[Json]:
    options = []
    if state.planning is not None:
        options.append(_select("mode", "Mode", mode_id(state), _values(_MODES)) | {"category": "mode"})
    if state.preset is not None:
        options.append(_select("permission", "Permission", state.preset, _values(_presets(state))))
    groups = [
        {"group": provider.id, "name": provider.name, "options": _values(_models(provider))}
        for provider in _providers(state)
    ]
    current = _model_value(state.route.provider, state.route.model)
    options.append(_select("model", "Model", current, groups) | {"category": "model"})
    if state.reasoning:
        effort = state.route.reasoning_effort or state.reasoning.default_effort or ""
        select = _select("reasoning_effort", "Reasoning effort", effort, _values(_efforts(state)))
        options.append(select | {"category": "thought_level"})
    return options


def change_for(state: ThreadState, option_id: str, value: object) -> Change:
    offered = {option["id"]: option["options"] for option in config_options(state)}
    if option_id not in offered:
        raise BadOption(f"There is no option {option_id!r}. The options are {', '.join(offered)}.")
    values = [choice["value"] for entry in offered[option_id] for choice in entry.get("options", [entry])]
    if not isinstance(value, str) or value not in values:
        raise BadOption(f"{value!r} is not a value of {option_id}. Choose one of: {', '.join(values)}.")
    if option_id == "mode":
        return Change(planning=value == "plan")
    if option_id == "permission":
        return Change() if value == state.preset else Change(preset=value)
    if option_id == "reasoning_effort":
        return Change(route=state.route.replacing(reasoning_effort=value or None))
    provider, model = json.loads(value)
    # Editors reapply their saved choices, which must not reset the effort.
    unchanged = (provider, model) == (state.route.provider, state.route.model)
    return Change() if unchanged else Change(route=Route(provider=provider, model=model))


def sandbox_warning(state: ThreadState, change: Change) -> str | None:
    """Zed reapplies a picked value to every thread, so this one must not arrive unnoticed."""
    unconfined = [preset.value for preset in state.presets if preset.sandbox == _NO_SANDBOX]
    if change.preset and change.preset in unconfined:
        return (
            f"**No sandbox:** with the permission {code(change.preset)}, the agent can change any file that you "
            "can. Your editor may apply this choice to new threads too."
        )
    return None


def _select(option_id: str, name: str, current: str, options: list[Json]) -> Json:
    return {"id": option_id, "name": name, "type": "select", "currentValue": current, "options": options}


def _values(choices: list[Choice]) -> list[Json]:
    return [{"value": choice.id} | choice.model_dump(exclude={"id"}, exclude_none=True) for choice in choices]


def _presets(state: ThreadState) -> list[Choice]:
    choices = [Choice(id=preset.value, name=preset.name, description=preset.description) for preset in state.presets]
    if state.preset and all(choice.id != state.preset for choice in choices):
        choices.append(Choice(id=state.preset, name=state.preset))
    return choices


def _providers(state: ThreadState) -> list[Provider]:
    """The current model is always among them: dsh takes ids that its catalogue lacks."""
    route = state.route
    providers = {provider.id: provider for provider in state.providers}
    own = providers.get(route.provider) or Provider(id=route.provider, name=route.provider, models=[])
    if all(model.id != route.model for model in own.models):
        providers[own.id] = own.replacing(models=[Choice(id=route.model, name=route.model), *own.models])
    return [provider for provider in providers.values() if provider.models]


def _models(provider: Provider) -> list[Choice]:
    return [model.replacing(id=_model_value(provider.id, model.id)) for model in provider.models]


def _model_value(provider: str, model: str) -> str:
    return json.dumps([provider, model], separators=(",", ":"), ensure_ascii=False)


def _efforts(state: ThreadState) -> list[Choice]:
    assert state.reasoning
    return ([] if state.reasoning.default_effort else [_PROVIDER_DEFAULT]) + state.reasoning.efforts
