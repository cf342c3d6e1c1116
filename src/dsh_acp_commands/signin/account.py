"""The DeepSeek account, through a browser."""

import os
import sys
import threading
import webbrowser

from dsh_acp_commands import invocation
from dsh_acp_commands.dsh.supervisor import Supervisor
from dsh_acp_commands.dsh.values import ACCOUNT
from dsh_acp_commands.signin.credentials import SignInFailed, survey


async def sign_in(supervisor: Supervisor) -> None:
    if (account := (await survey(supervisor)).find(ACCOUNT)) is None:
        raise SignInFailed("Your dsh configuration turns the DeepSeek account off. Remove the row that disables it.")
    if account.is_signed_in:
        print(
            f"You are signed in to a DeepSeek account already. {invocation.command('logout', '--account')} signs out."
        )
        return
    attempt = await supervisor.calls.start_sign_in()
    if attempt.phase == "waiting-browser":
        print(f"Sign in at this link, in a browser on this machine:\n{attempt.authorize_url}", flush=True)
        # With no screen, Python would start a text browser in this terminal.
        if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
            threading.Thread(target=webbrowser.open, args=[attempt.authorize_url], daemon=True).start()
        attempt = await supervisor.calls.await_sign_in()
    if attempt.phase != "succeeded":
        raise SignInFailed(f"The sign-in did not finish ({attempt.phase}). Check the network, and sign in again.")
    print("You are signed in. The account's models are in the picker of your next thread.")
