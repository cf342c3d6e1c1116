"""Whatever went wrong, as a JSON-RPC error that names the cause and the next step."""

import logging

from pydantic import ValidationError

from dsh_acp_commands import invocation
from dsh_acp_commands.dsh.launch import DshUnavailable
from dsh_acp_commands.dsh.link import DshGone, DshRefused
from dsh_acp_commands.dsh.supervisor import lacks
from dsh_acp_commands.dsh.thread import NOT_FOUND, NOT_STORED
from dsh_acp_commands.protocol.clients import Client
from dsh_acp_commands.session.conductor import NotStopped
from dsh_acp_commands.session.hold.handover import HeldElsewhere
from dsh_acp_commands.session.session import TurnFailed
from dsh_acp_commands.signin.readiness import ModelUnusable
from dsh_acp_commands.view.failures import explain
from dsh_acp_commands.view.markdown import headline
from dsh_acp_commands.view.notices import not_stored
from dsh_acp_commands.view.options import BadOption
from dsh_acp_commands.view.prompt import BadPrompt
from dsh_acp_commands.wire.rpc import RequestError

INVALID_REQUEST = -32600
_INVALID_PARAMS = -32602
_INTERNAL = -32603
_AUTH_REQUIRED = -32000
_NOT_FOUND = -32002


def _error(code: int, text: str) -> RequestError:
    # The message is one line. Zed shows `details` in its place, when that is all the data there is.
    return RequestError(code, headline(text, 800), {"details": text})


def details_of(error: RequestError) -> str:
    return str(error.data.get("details", error) if isinstance(error.data, dict) else error)


def invalid(text: str) -> RequestError:
    return _error(_INVALID_PARAMS, text)


def unknown_session(session_id: object) -> RequestError:
    text = f"There is no such thread: {session_id}. Start a new one, or open one from the history."
    return RequestError(_NOT_FOUND, headline(text, 600), {"sessionId": session_id})


def other_folder(folder: str) -> RequestError:
    return invalid(f"This thread belongs to the folder {folder}. Open that folder to continue it.")


def as_request_error(error: Exception) -> RequestError:
    match error:
        case RequestError():
            return error
        case ValidationError():
            # Without the input, which can hold an MCP secret.
            problem = error.errors()[0]
            return invalid(f"Invalid params at {'.'.join(map(str, problem['loc'])) or 'the top'}: {problem['msg']}.")
        case BadPrompt() | BadOption():
            return invalid(str(error))
        case TurnFailed():
            return _error(
                _AUTH_REQUIRED if error.failure.needs_sign_in else _INTERNAL, " ".join(explain(error.failure))
            )
        case ModelUnusable():
            return _error(_AUTH_REQUIRED if error.verdict.status == "signed-out" else _INVALID_PARAMS, str(error))
        case DshGone():
            return _error(_INTERNAL, f"dsh stopped. Your next message starts it again, with the thread. {error}")
        case DshUnavailable() | HeldElsewhere() | NotStopped():
            return _error(_INTERNAL, str(error))
        case DshRefused():
            return _refusal(error)
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return _error(_INTERNAL, f"A bug in dsh-acp-commands: {error!r}. Please report it, with a --log-file record.")


def _refusal(error: DshRefused) -> RequestError:
    match error.kind:
        case "Lacking":
            return _error(_INTERNAL, lacks("This dsh", str(error)))
        case "SessionFormatUnsupportedError":
            return _error(
                _INTERNAL,
                "This thread was written by a newer dsh than the one that runs here, so it cannot be opened. It is "
                "unchanged. Open it with that dsh, upgrade dsh-acp-commands, or start a new thread.",
            )
        case "OtherFolder":
            return other_folder(str(error))
        case kind if kind == NOT_STORED:
            return _error(_INTERNAL, not_stored(str(error)))
        case "UnknownCommand":
            return invalid("That command is no longer in dsh. /help lists those that are.")
        case kind if kind == NOT_FOUND:
            return unknown_session(str(error))
    return _error(
        _INTERNAL, f"dsh failed: {str(error).rstrip('.')}. If it persists, run {invocation.command('doctor')}."
    )


def for_client(error: RequestError, client: Client) -> RequestError:
    """Zed prints the data of such an error after its message, which would say it twice."""
    if client.is_zed and error.code == _INVALID_PARAMS and error.data == {"details": str(error)}:
        return RequestError(error.code, str(error))
    return error
