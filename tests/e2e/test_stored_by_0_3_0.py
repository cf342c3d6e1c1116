"""What 0.3.0 stored still works. That release wrote every file in samples/stored-0.3.0."""

import contextlib
import re
import shutil
import sqlite3
import time
from pathlib import Path
from types import SimpleNamespace

from ruamel.yaml import YAML

from rig.chat import Chat
from rig.model import shell
from rig.platforms import not_on_windows
from rig.samples import unpack

SAMPLES = Path(__file__).parent.parent / "samples" / "stored-0.3.0"


def unpacked_thread(world):
    unpack(SAMPLES / "thread.tar.gz", folder := world.root / "stored")
    [store] = folder.glob("state/snapshots/*")
    # Or they would have expired.
    next(store.glob("threads/*")).touch()
    with contextlib.closing(sqlite3.connect(store / "ledger.sqlite", isolation_level=None)) as ledger:
        ledger.execute("UPDATE kept SET time_ns = ?", [time.time_ns()])
    shutil.copytree(folder / "sessions", world.dsh_home / "sessions")
    shutil.copytree(folder / "state", world.home / ".local/state/dsh-acp-commands")
    shutil.copytree(folder / "project", world.work, dirs_exist_ok=True)
    return SimpleNamespace(id=next(folder.glob("sessions/*/*")).name)


@not_on_windows("the sample holds POSIX paths")
def test_a_thread_keeps_its_goal_budget_rules_and_snapshots(world):
    def files():
        return {path.name: path.read_text(encoding="utf-8") for path in world.work.glob("[!.]*")}

    stored = unpacked_thread(world)
    thread = world.connect().reopen(stored)
    assert "**Goal complete.** `grep -q t a.py` passed." in thread.replay.text and "1 round" in thread.replay.text
    assert "made.txt" in thread.prompt("/recover").text
    thread.prompt("/redo")
    assert files() == {"a.py": "three\n", "made.txt": "made\n"}
    assert "terraform" in thread.prompt("/access").text
    assert all(each in thread.prompt("/status").text for each in ("2,000,000 tokens", "grep -q t a.py"))
    world.model.script([shell("rm .env")])
    thread.prompt("remove a file that 0.3.0 kept no copy of")
    assert not (world.work / ".env").exists()
    thread.prompt("/undo 3")
    assert files() == {"a.py": "one\n", "旧.txt": "old\n"} and (world.work / ".env").read_text() == "MODE=mine\n"


def test_login_tells_what_it_wrote_from_what_was_changed_by_hand(world):
    world.needs = ["providers"]
    (record := world.dsh_home / "dsh-acp-commands/servers" / f"{b'local'.hex()}.json").parent.mkdir(parents=True)
    shutil.copy(SAMPLES / "login-record.json", record)
    with Chat() as chat:
        chat.models = [{"id": name, "max_model_len": 65536} for name in ("coder", "writer")]
        patch = re.sub(r"http://\S+", chat.url, (SAMPLES / "cordis.patch.yml").read_text(encoding="utf-8"))
        world.patch_file("acp").write_text(patch.replace("32768", "20000", 1), encoding="utf-8")
        assert world.run("--provider", "local", "login", "--base-url", chat.url).returncode == 0
    [row] = YAML().load(world.patch_file("acp"))
    assert [model["contextWindow"] for model in row["config"]["providers"]["local"]["models"]] == [20000, 65536]
