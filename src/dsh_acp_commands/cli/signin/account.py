"""The DeepSeek account, through a browser."""

import os
import sys
import threading
import webbrowser

from dsh_acp_commands.cli.flags import Failed
from dsh_acp_commands.dsh.credentials import survey
from dsh_acp_commands.dsh.providers import ACCOUNT
from dsh_acp_commands.dsh.supervisor import Supervisor


async def sign_in(supervisor: Supervisor) -> None:
    if (account := (await survey(supervisor)).find(ACCOUNT)) is None:
        raise Failed("Your dsh configuration turns the DeepSeek account off. Remove the row that disables it.")
    if account.is_signed_in:
        print("You are signed in to a DeepSeek account already. `dsh-acp-commands logout --account` signs out.")
        return
    link = await supervisor.link()
    attempt = await link.call("startSignIn")
    if attempt["phase"] == "waiting-browser":
        print(f"Sign in at this link, in a browser on this machine:\n{attempt['authorizeUrl']}", flush=True)
        # With no screen, Python would start a text browser in this terminal.
        if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
            threading.Thread(target=webbrowser.open, args=[attempt["authorizeUrl"]], daemon=True).start()
        attempt = await link.call("awaitSignIn")
    if attempt["phase"] != "succeeded":
        raise Failed(
            f"The sign-in did not finish ({attempt['phase']}). Check the network, and run login --account again."
        )
    print("You are signed in. The account's models are in the picker of your next thread.")
