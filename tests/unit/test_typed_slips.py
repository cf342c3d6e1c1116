"""What people and their shells make of a command."""

import pytest

from dsh_acp_commands.cli.run import slips
from dsh_acp_commands.commands import several
from dsh_acp_commands.commands.paths import all_paths


@pytest.mark.parametrize(
    ("prompts", "advice"),
    [
        (["/budget ", "/goal go"], "single quotes"),
        (["/budget  1h", "/goal go"], "single quotes"),
        (["/budget 1h ", "/goal go"], "single quotes"),
        (["/goal", "fix", "the", "parser"], "quotes around"),
        (["'/goal", "fix", "it'"], "double quotes"),
        (["C:/Program Files/Git/goal fix it"], "MSYS_NO_PATHCONV"),
    ],
)
def test_what_a_shell_has_damaged_is_named(prompts, advice):
    assert advice in slips.damage_by_the_shell(prompts, is_git_bash=True)


@pytest.mark.parametrize(
    "prompts",
    [["/budget $2 1h", "/goal fix  it "], ["/check", "fix that"], ["/goal"], ["/budget", "/goal"], ["a", "b"]],
)
def test_sound_prompts_pass(prompts):
    assert slips.damage_by_the_shell(prompts, is_git_bash=True) is None


@pytest.mark.parametrize(
    ("prompt", "meant"),
    [
        ("/chek pytest", "check"),
        ("/gaol fix it", "goal"),
        ("/budget$2", "budget"),
        ("、budget 1h", "budget"),
        ("/goal修复解析器", "goal"),
        ("／Budget 1h", None),
        ("/check/all.py is broken", None),
        ("/models.py is broken", None),
        ("/tmp is full", None),
        ("check the parser", None),
    ],
)
def test_a_mistyped_command_is_told_from_a_message(prompt, meant):
    assert several.command_meant(prompt, several.RELIED_ON) == meant


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        ("a.py, b.py", ["a.py", "b.py"]),
        ("a.py，b.py、c.py。", ["a.py", "b.py", "c.py"]),
        ("`a b.py`, @c.py", ["a b.py", "c.py"]),
        ("1、概述.md 一、引言.md", ["1、概述.md", "一、引言.md"]),
        ('"甲，乙.md" a,b.csv', ["甲，乙.md", "a,b.csv"]),
    ],
)
def test_files_can_be_listed_as_in_a_sentence(typed, paths):
    assert all_paths(typed) == paths
