"""What 0.2.0 stored still works. That release wrote every file in samples/stored-0.2.0."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from rig.chat import Chat
from rig.platforms import not_on_windows
from rig.samples import unpack

SAMPLES = Path(__file__).parent.parent / "samples" / "stored-0.2.0"
THREADS = {name: SimpleNamespace(id=each) for name, each in json.loads((SAMPLES / "threads.json").read_bytes()).items()}


@pytest.fixture(scope="module")
def unpacked(shared):
    unpack(SAMPLES / "threads.tar.gz", folder := shared.root / "stored")
    shutil.copytree(folder / "sessions", shared.dsh_home / "sessions", dirs_exist_ok=True)
    for ledger in folder.glob("snapshots/*/ledger.jsonl"):
        ledger.touch()  # Or it would have expired.
    shutil.copytree(folder / "snapshots", shared.home / ".local/state/dsh-acp-commands/snapshots", dirs_exist_ok=True)
    return folder / "project"


@pytest.fixture
def work(unpacked):
    return unpacked


@not_on_windows("the sample holds POSIX paths")
def test_a_thread_keeps_its_redo_diff_and_undo(client, work):
    def files():
        return {path.name: path.read_text(encoding="utf-8") for path in work.iterdir()}

    thread = client.reopen(THREADS["undone"])
    thread.prompt("/redo")
    assert files() == {"a.py": "three\n", "made.txt": "made\n"}
    shown = {
        Path(item["path"]).name: item["newText"] for card in thread.prompt("/diff").cards for item in card["content"]
    }
    assert shown == {"a.py": "three\n", "made.txt": "made\n", "旧.txt": ""}
    thread.prompt("/undo 2")
    assert files() == {"a.py": "one\n", "旧.txt": "old\n"}
    thread.prompt("/redo")
    assert files() == {"a.py": "three\n", "made.txt": "made\n"}


@not_on_windows("the sample holds POSIX paths")
def test_its_plugin_records_shape_the_replay(client):
    replay = client.reopen(THREADS["records"]).replay
    assert all(said in replay.words("user_message_chunk") for said in ["/compact the tests", "typed meanwhile"])
    assert "Cancelled." in json.dumps(replay.cards)
    assert any(card.get("locations", [{}])[0].get("line") for card in client.reopen(THREADS["undone"]).replay.cards[1:])


def test_the_provider_and_key_that_login_wrote_serve(world):
    world.needs = ["providers"]
    with Chat() as chat:
        patch = (SAMPLES / "cordis.patch.yml").read_text(encoding="utf-8")
        world.patch_file("acp").write_text(re.sub(r"http://\S+", chat.url, patch), encoding="utf-8")
        Path(shutil.copy(SAMPLES / "credentials.yaml", world.dsh_home / ".credentials.yaml")).chmod(0o600)
        assert "chat-pong" in world.open("--provider", "local").prompt("hi").text
    assert {key for _, key, _ in chat.visits} == {"Bearer sample-key"}
