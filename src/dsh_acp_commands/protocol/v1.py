"""The JSON of ACP version 1, for all that we send and for the answers to it."""

from collections.abc import Callable, Sequence
from typing import Any, assert_never

from dsh_acp_commands import __version__
from dsh_acp_commands.protocol import updates as u
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.protocol.requests import OWN_META

Json = dict[str, Any]
Call = tuple[str, Json]
HeadingFilter = Callable[[u.Heading], u.Heading]

_CHUNKS = {"user": "user_message_chunk", "agent": "agent_message_chunk", "thought": "agent_thought_chunk"}
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": False},
    "sessionCapabilities": {
        "list": {},
        "resume": {},
        "close": {},
        "delete": {},
        "fork": {},
        "title": {},
        "additionalDirectories": {},
    },
    "auth": {"logout": {}},
}


def client_offering(capabilities: object, info: object) -> Client:
    def offers(*path: str) -> bool:
        value = capabilities
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value is not None and value is not False  # An empty object means yes.

    return Client(
        name=str(info.get("name")) if isinstance(info, dict) else "",
        version=str(info.get("version")) if isinstance(info, dict) else "",
        terminals=offers("_meta", "terminal_output"),
        compaction=offers("session", "compaction"),
        forms=offers("elicitation", "form"),
        terminal_auth=offers("auth", "terminal"),
        files=offers("fs", "readTextFile") and offers("fs", "writeTextFile"),
        is_unattended=offers("_meta", OWN_META, "unattended"),
        carries_an_away_goal=offers("_meta", OWN_META, "away"),
    )


def initialized(sign_ins: Sequence[u.SignIn]) -> Json:
    return {
        "protocolVersion": 1,
        "agentInfo": {"name": "dsh-acp-commands", "title": "DeepSeek Harness", "version": __version__},
        "agentCapabilities": _CAPABILITIES,
        "authMethods": [_sign_in(method) for method in sign_ins],
        "_meta": {"steering": {"supported": True}},
    }


def opened(new_id: str | None, pickers: u.Pickers) -> Json:
    """Some editors read only the options, and some only the modes."""
    result = _given(sessionId=new_id) | picked(pickers)
    if mode := next((picker for picker in pickers.pickers if picker.category == "mode"), None):
        modes = [_given(id=each.value, name=each.name, description=each.description) for each in mode.choices]
        result["modes"] = {"currentModeId": mode.current, "availableModes": modes}
    return result


def picked(pickers: u.Pickers) -> Json:
    return {"configOptions": [_picker(picker) for picker in pickers.pickers]}


def answered(reason: u.StopReason, *, ends_the_run: bool = False) -> Json:
    return _given(stopReason=reason, _meta={OWN_META: {"endsTheRun": True}} if ends_the_run else None)


def titled(title: str) -> Json:
    return {"title": title}


def steered(*, was_busy: bool, sent: bool) -> Json:
    return {"outcome": "promptRequired" if not sent else "injected" if was_busy else "startedNewTurn"}


def listed(threads: Sequence[u.ListedThread], cursor: str | None) -> Json:
    def entry(thread: u.ListedThread) -> Json:
        others = list(thread.other_folders) or None
        return _given(
            sessionId=thread.id,
            cwd=thread.cwd,
            title=thread.title,
            updatedAt=thread.updated_at,
            additionalDirectories=others,
        )

    return _given(sessions=[entry(thread) for thread in threads], nextCursor=cursor)


def notification(session_id: str, update: u.Update, suited: HeadingFilter) -> Call:
    kind, fields = _update(update, suited)
    return "session/update", {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}


def permission_request(session_id: str, card: u.CardChange, buttons: Sequence[u.Button], suited: HeadingFilter) -> Call:
    options = [{"optionId": button.id, "name": button.name, "kind": button.kind} for button in buttons]
    return "session/request_permission", {"sessionId": session_id, "toolCall": _card(card, suited), "options": options}


def pressed_button(response: object) -> str | None:
    match response:
        case {"outcome": {"outcome": "selected", "optionId": str(choice)}}:
            return choice
    return None


def form_request(session_id: str, form: u.Form) -> Call:
    schema = {"type": "object", "properties": {field.name: _form_field(field) for field in form.fields}}
    params = {"sessionId": session_id, "mode": "form", "message": form.message, "requestedSchema": schema}
    return "elicitation/create", params


def filled_form(response: object) -> dict[str, object] | None:
    """None unless the user accepted it. A client may send along what was typed before declining."""
    match response:
        case {"action": "accept", "content": dict(content)}:
            return content
    return None


def read_request(session_id: str, path: str) -> Call:
    return "fs/read_text_file", {"sessionId": session_id, "path": path}


def text_read(response: object) -> str | None:
    match response:
        case {"content": str(text)}:
            return text
    return None


def write_request(session_id: str, path: str, text: str) -> Call:
    return "fs/write_text_file", {"sessionId": session_id, "path": path, "content": text}


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _update(update: u.Update, suited: HeadingFilter) -> tuple[str, Json]:
    match update:
        case u.Message():
            return _CHUNKS[update.voice], {"content": _block(update.block), "messageId": update.id}
        case u.Card():
            fields = _card(u.CardChange(update.id, update.heading, update.status, update.content), suited)
            if update.terminal_folder is not None:
                fields["_meta"] = {"terminal_info": {"terminal_id": update.id, "cwd": update.terminal_folder}}
            return "tool_call", fields
        case u.CardChange():
            return "tool_call_update", _card(update, suited)
        case u.Plan():
            entries = [{"content": each.text, "priority": "medium", "status": each.status} for each in update.entries]
            return "plan", {"entries": entries}
        case u.Compaction():
            summary = None if update.summary is None else [_block(u.Text(update.summary))]
            fields = _given(compactionId=update.id, status=update.status, summary=summary, error=update.error)
            return "compaction_update", fields
        case u.Title():
            return "session_info_update", {"title": update.text}
        case u.ContextUse():
            cost = {"amount": update.dollars, "currency": "USD"} if update.dollars else None
            return "usage_update", _given(used=update.used, size=update.size, cost=cost)
        case u.Pickers():
            return "config_option_update", picked(update)
        case u.Mode():
            return "current_mode_update", {"currentModeId": update.id}
        case u.Menu():
            return "available_commands_update", {"availableCommands": [_menu_item(item) for item in update.items]}
        case _:
            assert_never(update)


def _block(block: u.Block) -> Json:
    match block:
        case u.Text():
            return {"type": "text", "text": block.text}
        case u.Image():
            return {"type": "image", "mimeType": block.mime_type, "data": block.data}
        case u.File():
            return {"type": "resource", "resource": {"uri": block.uri, "text": block.text}}
        case u.FileLink():
            return {"type": "resource_link", "name": block.name, "uri": block.uri}
        case _:
            assert_never(block)


def _card(card: u.CardChange, suited: HeadingFilter) -> Json:
    fields = _given(toolCallId=card.id, status=card.status)
    if card.heading:
        heading = suited(card.heading)
        locations = [_given(path=place.path, line=place.line) for place in heading.locations]
        fields |= _given(
            title=heading.title, kind=heading.kind, locations=locations or None, rawInput=heading.raw_input
        )
    if card.content is not None:
        fields["content"] = [_card_content(item) for item in card.content]
    if card.terminal_output is not None:
        fields["_meta"] = {"terminal_output": {"terminal_id": card.id, "data": card.terminal_output}}
    if ending := card.terminal_exit:
        exit_fields = {"terminal_id": card.id, "exit_code": ending.code, "signal": ending.signal}
        fields.setdefault("_meta", {})["terminal_exit"] = exit_fields
    return fields


def _card_content(item: u.CardContent) -> Json:
    match item:
        case u.Diff():
            return {"type": "diff", "path": item.path, "oldText": item.old, "newText": item.new}
        case u.Terminal():
            return {"type": "terminal", "terminalId": item.id}
    return {"type": "content", "content": _block(item)}


def _picker(picker: u.Picker) -> Json:
    def entry(each: u.Choice | u.ChoiceGroup) -> Json:
        if isinstance(each, u.ChoiceGroup):
            return {"group": each.id, "name": each.name, "options": [entry(choice) for choice in each.choices]}
        return _given(value=each.value, name=each.name, description=each.description)

    fields = _given(id=picker.id, name=picker.name, type="select", category=picker.category)
    return fields | {"currentValue": picker.current, "options": [entry(each) for each in picker.entries]}


def _menu_item(item: u.MenuItem) -> Json:
    hint = None if item.hint is None else {"hint": item.hint}
    return _given(name=item.name, description=item.description, input=hint)


def _form_field(field: u.FormField) -> Json:
    labels = _given(title=field.title, description=field.description)
    choices = [_given(const=each.value, title=each.name, description=each.description) for each in field.choices]
    if choices and field.several:
        return {"type": "array", "items": {"anyOf": choices}, **labels}
    return _given(type="string", oneOf=choices or None) | labels


def _sign_in(method: u.SignIn) -> Json:
    common = {"id": method.id, "name": method.name, "description": method.description}
    if method.typed:
        return common | {"type": "terminal", "args": method.command[-1:]}
    run = {"label": "DeepSeek sign-in", "command": method.command[0], "args": method.command[1:], "env": method.env}
    return common | {"_meta": {"terminal-auth": run}}
