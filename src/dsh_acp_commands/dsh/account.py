"""The DeepSeek key in dsh's own credential store."""

from dsh_acp_commands.dsh.records import KeyStatus
from dsh_acp_commands.dsh.supervisor import Supervisor


async def key_status(supervisor: Supervisor) -> KeyStatus:
    return await (await supervisor.link()).fetch(KeyStatus, "key", route=supervisor.route)


async def store_key(supervisor: Supervisor, key: str) -> None:
    supervisor.secrets.learn([key])
    await (await supervisor.link()).call("storeKey", secret=key)


async def remove_key(supervisor: Supervisor) -> bool:
    """Returns whether one was stored. A key in the environment is not ours to remove."""
    stored = (await key_status(supervisor)).source == "file"
    if stored:
        await (await supervisor.link()).call("storeKey")
    return stored
