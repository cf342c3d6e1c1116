"""What people have written for other agents, and what the model is told of its surroundings."""

import json
from datetime import date

from rig.client import eventually
from rig.model import call, say
from rig.project import put


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)


def test_a_command_file_is_text_for_the_model_replays_as_typed_and_is_followed_by_the_menu(shared, model, client, work):
    save(mine := shared.home / ".claude/commands/ship.md", "The user's own.")
    save(work / ".opencode/command/ship.md", "---\ndescription: Ship it\n---\n!`touch ran` Ship $1.")
    save(work / ".claude/commands/undo.md", "Not ours.")
    save(work / ".claude/commands/old.md", "旧的", "gbk")
    thread = client.new()
    assert thread.menu()["ship"]["description"] == "Ship it" and {"user:ship", "project:undo"} <= thread.menu().keys()
    mine.unlink()
    said = thread.prompt("/ship today").text + thread.prompt("again").text
    assert "!`touch ran` Ship today." in model.last() and not (work / "ran").exists() and said.count("old.md") == 1
    save(work / ".agents/commands/git/sync.md", "Sync.")
    assert eventually(lambda: "git:sync" in thread.menu() and "user:ship" not in thread.menu())
    assert thread.reopened().replay.words("user_message_chunk") == "/ship todayagain"


def test_claudes_skills_and_imports_reach_only_their_own_project(model, client, work):
    save(work / "a/.claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Marked skill\n---\nSkill body")
    save(work / "a/CLAUDE.md", "See @style.md")
    save(work / "a/style.md", "Marked import")
    (work / "b").mkdir()
    model.script([call("skill", name="deploy")], [say("ok")])
    client.new(cwd=str(work / "a")).prompt("hi")
    assert all(each in model.last() for each in ("Marked skill", "Skill body", "Marked import"))
    client.new(cwd=str(work / "b")).prompt("hi")
    assert "Marked" not in json.dumps(model.requests[-1])


def test_the_date_is_told_outside_the_cached_prefix(model, thread):
    thread.prompt("hi")
    assert str(date.today()) in model.last() and str(date.today()) not in model.last("system") + model.last("tools")


def test_a_file_attached_whole_is_edited_unread_unless_it_has_changed(model, thread, work):
    for name, attached in {"same.py": "one\n", "changed.py": "one\nolder\n"}.items():
        (work / name).write_bytes(b"one\n")
        model.script([call("edit", file_path=name, old_string="one", new_string="two")], [say("ok")])
        thread.prompt("edit", {"type": "resource", "resource": {"uri": (work / name).as_uri(), "text": attached}})
    assert [(work / name).read_bytes() for name in ("same.py", "changed.py")] == [b"two\n", b"one\n"]


def test_a_command_typed_on_a_chinese_keyboard_gets_a_hint_and_goes_to_the_model(model, thread):
    for line, meant in {"、goal 修复": "/goal", "/goal修复": "/goal", "、undo": "/undo"}.items():
        assert f"`{meant}" in thread.prompt(line).text and line in model.last()
    assert thread.prompt("、其他").text == "pong"


def test_instructions_are_sent_once(model, client, work):
    put(work, {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "ROOT_RULE @style.md", "style.md": "STYLE_RULE"})
    thread = client.new()
    for line in ("hi", "/permission read-only", "and now"):
        thread.prompt(line)
    thread.reopened().prompt("and then")
    assert [model.last().count(rule) for rule in ("ROOT_RULE", "STYLE_RULE")] == [1, 1]


def test_the_user_is_told_of_instructions_that_were_cut(client, work):
    put(work, {"AGENTS.md": "每个改动都要有测试。\n" * 2400})
    assert "truncated AGENTS.md" in client.new().prompt("hi").text
