import asyncio
from pathlib import Path

import pytest

from dsh_acp_commands.disk import folders, owners
from dsh_acp_commands.dsh.link import DshRefused
from dsh_acp_commands.dsh.thread import HELD_ELSEWHERE
from dsh_acp_commands.session import handover

ANSWER = Path(__file__).parent.parent / "samples/stored-0.2.0/handover.answer"


def test_a_holder_of_0_2_0_is_understood_and_is_not_offered_for_a_take_over(project, monkeypatch):
    (holder := folders.handover() / owners.THIS_PROCESS).mkdir(parents=True)
    (holder / f"{handover._name('thread')}.held").touch()
    monkeypatch.setattr(owners, "THIS_PROCESS", "0-0")

    async def attempt():
        raise DshRefused(HELD_ELSEWHERE, "held")

    async def ask():
        taking = asyncio.create_task(handover.Handover().take("thread", attempt))
        while not taking.done():
            for request in holder.glob("*.ask"):
                request.with_suffix(".answer").write_bytes(ANSWER.read_bytes())
            await asyncio.sleep(0.01)
        await taking

    with pytest.raises(handover.HeldElsewhere, match="`sleep 60` still runs") as refusal:
        asyncio.run(ask())
    assert refusal.value.doing is None
