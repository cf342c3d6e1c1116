"""What we know of dsh's own tools by their names."""

import re

SHELLS = ("bash", "pwsh")
TERMINAL_INPUT = "terminal_send"
SEARCH = "web_search"
FETCH = "web_fetch"
FILE_READERS = ("read", "read_image", "grep")
WRITE = "write"
FILE_WRITERS = (WRITE, "edit", "str_replace_editor")
PLAN = "exit_plan_mode"
TODO = "todo_write"
ASK = "ask_user_question"
READ_ONLY, WORKSPACE_WRITE, NO_SANDBOX = "read-only", "workspace-write", "danger-full-access"
LEVELS = (READ_ONLY, WORKSPACE_WRITE, NO_SANDBOX)
PROGRAM = "run_code"
JOB_READERS = ("job_output",)
POLLS = (*JOB_READERS, "job_list", "list_agents", "terminal_read")
GOAL_READER = "get_goal"

HARMLESS = frozenset(
    {PLAN, TODO, ASK, "skill", "working_directory"}
    | {"read", "read_image", "grep", "glob", "web_search", "web_fetch"}
    | {"get_goal", "create_goal", "update_goal", "job_list", "job_kill"}
    | {"subagent", "subagent_fork", "workflow", "send_message", "interrupt_agent", "list_agents"}
)
"""These change no file. What a subagent changes, it changes with calls of its own."""


def may_change_anything(name: str) -> bool:
    return name not in HARMLESS and name not in FILE_WRITERS


def may_write_unguarded(name: str) -> bool:
    """For a tool of a later dsh, such as `apply_patch`. The plugin also asks about any other that writes a file."""
    is_known = not may_change_anything(name) or name.startswith(("mcp__", "terminal_"))
    return not is_known and bool(
        re.search(r"patch|(^|_)(write|edit)(_|$)|(delete|remove|move|rename|create)_file", name)
    )
