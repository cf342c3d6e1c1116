"""The sandbox is blamed only where it is the cause."""

import sys

import pytest

from dsh_acp_commands.access.explaining import Scene, explanation


@pytest.mark.parametrize(
    ("line", "is_left_running"),
    [
        ("& 'C:\\Program Files\\tool.exe' build; exit $LASTEXITCODE", False),
        ("cd web; & npm test 2>&1", False),
        ("npm ci &&\nnpm test", False),
        ("npm run dev &", True),
        ("npm test &; Get-Job | Wait-Job", False),
    ],
)
def test_powershells_call_operator_leaves_nothing_running(monkeypatch, line, is_left_running):
    monkeypatch.setattr(sys, "platform", "win32")
    assert bool(explanation(Scene(line, "done", "workspace-write", ["."], []))) == is_left_running
