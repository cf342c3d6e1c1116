"""login"""

import argparse
import functools
import sys

from dsh_acp_commands import invocation
from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.cli.with_dsh import with_dsh
from dsh_acp_commands.dsh.values import ACCOUNT, DEEPSEEK
from dsh_acp_commands.signin import account, key
from dsh_acp_commands.signin.credentials import SignInFailed
from dsh_acp_commands.signin.servers import adding
from dsh_acp_commands.signin.terminal import read_line

_MENU = """How do you want to sign in?
  1  A DeepSeek API key
  2  A DeepSeek account, in the browser
  3  Another provider's key, such as openai, anthropic or openrouter
  4  A server of your own, such as Ollama, llama.cpp, vLLM or a gateway"""


def run(arguments: argparse.Namespace) -> int:
    name, url = chosen_provider(arguments), arguments.base_url
    if url is not None and name is None:
        raise Failed(
            f"Name the server too, as in {invocation.command('--provider', 'my-server', 'login', '--base-url', 'URL')}."
        )
    try:
        _sign_in(arguments, name, url)
    except SignInFailed as failure:
        raise Failed(str(failure)) from None
    return 0


def _sign_in(arguments: argparse.Namespace, name: str | None, url: str | None) -> None:
    if name is None:
        name, url = _ask() if sys.stdin.isatty() else (DEEPSEEK, None)
    if url is not None:
        adding.sign_in(functools.partial(with_dsh, arguments), name, url)
    elif name == ACCOUNT:
        with_dsh(arguments, account.sign_in)
    else:
        key.sign_in(functools.partial(with_dsh, arguments), name)


def chosen_provider(arguments: argparse.Namespace) -> str | None:
    name: str | None = ACCOUNT if arguments.account else arguments.provider
    return name


def _ask() -> tuple[str, str | None]:
    print(_MENU)
    match read_line("Choose 1 to 4 [1]"):
        case "" | "1":
            return DEEPSEEK, None
        case "2":
            return ACCOUNT, None
        case "3":
            return read_line("The provider's name").lower(), None
        case "4":
            url = read_line("The server's URL, such as http://localhost:11434")
            return read_line("A name for it [local]") or "local", url
    raise Failed("That is none of the choices, and nothing was changed. Run login again and type a number.")
