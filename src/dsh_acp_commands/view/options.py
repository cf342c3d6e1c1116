"""The pickers: a thread's state as choices, and a picked value as a change of that state."""

import json
from collections.abc import Iterable

from dsh_acp_commands.dsh.tools import NO_SANDBOX
from dsh_acp_commands.dsh.values import Catalogue, Model, Named, Provider, Route, Settings, ThreadState
from dsh_acp_commands.protocol.updates import Choice, ChoiceGroup, Picker, Pickers
from dsh_acp_commands.view.markdown import code

_MODES = [
    Choice("default", "Default", "Work on the task"),
    Choice("plan", "Plan", "Look around and propose a plan before changing anything"),
]
_MOST_VALUES_NAMED = 30


class BadOption(Exception):
    """The message lists what can be chosen."""


def mode_id(state: ThreadState) -> str:
    return "plan" if state.planning else "default"


def pickers(catalogue: Catalogue, state: ThreadState) -> Pickers:
    found = []
    if state.planning is not None:
        found.append(Picker("mode", "Mode", mode_id(state), _MODES, "mode"))
    if state.preset is not None:
        presets = [Choice(preset.value, preset.name, preset.description) for preset in catalogue.presets]
        if all(choice.value != state.preset for choice in presets):
            presets.append(Choice(state.preset, state.preset))
        found.append(Picker("permission", "Permission", state.preset, presets))
    groups = [
        ChoiceGroup(provider.id, provider.name, _model_choices(provider))
        for provider in sorted(
            providers(catalogue, state.route), key=lambda each: len(each.models) > _MOST_VALUES_NAMED
        )
    ]
    found.append(Picker("model", "Model", model_value(state.route.provider, state.route.model), groups, "model"))
    if reasoning := state.model.reasoning:
        efforts = [] if reasoning.default_effort else [Choice("", "Provider default")]
        efforts += [_choice(effort, effort.id) for effort in reasoning.efforts]
        found.append(Picker("reasoning_effort", "Reasoning effort", state.effort or "", efforts, "thought_level"))
    return Pickers(found)


def change_for(catalogue: Catalogue, state: ThreadState, option_id: str, value: object) -> Settings:
    """Empty for the value that is already set: editors reapply their saved choices, which must reset nothing."""
    offered = {picker.id: picker for picker in pickers(catalogue, state).pickers}
    if option_id not in offered:
        raise BadOption(f"There is no option {option_id!r}. The options are {', '.join(offered)}.")
    values = [choice.value for choice in offered[option_id].choices]
    if not isinstance(value, str) or value not in values:
        named = ", ".join(values[:_MOST_VALUES_NAMED]) + ("…" if len(values) > _MOST_VALUES_NAMED else "")
        raise BadOption(f"{value!r} is not a value of {option_id}. Choose one of: {named}.")
    if value == offered[option_id].current:
        return Settings()
    if option_id == "mode":
        return Settings(planning=value == "plan")
    if option_id == "permission":
        return Settings(preset=value)
    if option_id == "reasoning_effort":
        return Settings(route=state.route.replacing(reasoning_effort=value or None))
    provider, model = json.loads(value)
    return Settings(route=Route(provider=provider, model=model))


def foreseen(catalogue: Catalogue, state: ThreadState, change: Settings) -> ThreadState:
    """The state as dsh will report it after this change."""
    state = state.replacing(**{name: value for name, value in change if value is not None})
    own = (each for provider in catalogue.providers if provider.id == state.route.provider for each in provider.models)
    return state.replacing(model=next((each.facts for each in own if each.id == state.route.model), state.model))


def sandbox_warning(catalogue: Catalogue, preset: str | None) -> str | None:
    """Zed reapplies a picked value to every thread, so this one must not arrive unnoticed."""
    if preset and any(each.value == preset and each.sandbox == NO_SANDBOX for each in catalogue.presets):
        return (
            f"**No sandbox:** with the permission {code(preset)}, the agent can change any file that you "
            "can. Your editor may apply this choice to new threads too."
        )
    return None


def providers(catalogue: Catalogue, route: Route) -> list[Provider]:
    """The current model is always among them: dsh takes ids that its catalogue lacks."""
    by_id = {provider.id: provider for provider in catalogue.providers}
    own = by_id.get(route.provider) or Provider(id=route.provider, name=route.provider, models=[])
    if all(model.id != route.model for model in own.models):
        by_id[own.id] = own.replacing(models=[Model(id=route.model, name=route.model), *own.models])
    return [provider for provider in by_id.values() if provider.models]


def nearest(name: str, known: Iterable[str]) -> str:
    import difflib  # Not for start-up to import.

    known = list(known)
    close = dict.fromkeys(
        [*difflib.get_close_matches(name.lower(), known), *(each for each in known if name.lower() in each.lower())]
    )
    return ", ".join(list(close or known)[: 5 if close else 12]) + ("…" if not close and len(known) > 12 else "")


def model_value(provider: str, model: str) -> str:
    return json.dumps([provider, model], separators=(",", ":"), ensure_ascii=False)


def _model_choices(provider: Provider) -> list[Choice]:
    """A long list, which comes after the short ones, is in order and shows each id: names repeat."""
    models = provider.models
    if len(models) > _MOST_VALUES_NAMED:
        models = sorted((each.replacing(description=each.id) for each in models), key=lambda each: each.name.lower())
    return [_choice(each, model_value(provider.id, each.id)) for each in models]


def _choice(named: Named, value: str) -> Choice:
    return Choice(value, named.name, named.description)
