"""The calls that the plugin serves, grouped by who needs them.

These signatures are the only definition of the link's calls. `remote` turns a group into an object that makes them,
and scripts/link_types.py turns them into the types that the plugin is checked against.
"""

import functools
import typing
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, TypeVar

from pydantic.alias_generators import to_camel

from dsh_acp_commands.dsh import goal_values, place_values, providers, report_values, values
from dsh_acp_commands.dsh.events import Event

Opening = Literal["new", "resume", "fork"]
Work = Literal["goal", "turn", "none", "failed"]
Send = Callable[[str, dict[str, Any], Any], Awaitable[Any]]
"""Takes a call's name, its parameters and the type of its result."""
Group = TypeVar("Group")

_in_camel_case = functools.cache(to_camel)


class HandshakeCalls(Protocol):
    async def hello(
        self, *, tested: str, cache: str, model_silence: float, landlock: list[str], detours: values.Detours | None
    ) -> values.Hello: ...
    async def ping(self) -> None: ...


class ProcessCalls(Protocol):
    """These need no open thread."""

    async def audit(self) -> list[str]: ...
    async def late_taps(self) -> dict[str, str | None]: ...
    async def command_names(self) -> list[str]: ...
    async def sandbox_fault(self, *, folder: str) -> str | None: ...
    async def sandbox_runner(self) -> str | None: ...
    async def stored_threads(self, *, thorough_in: str | None = None) -> list[values.StoredThread]:
        """In that folder, each thread's log is read, because dsh's cache can miss its last events."""

    async def naming_events(self, *, thread_id: str) -> list[Event]: ...
    async def remove(self, *, thread_id: str) -> None: ...
    async def survey(self, *, only_on: bool) -> providers.Survey: ...
    async def model_facts(self, *, route: values.Route) -> values.ModelFacts: ...
    async def provider_sources(self) -> providers.ProviderSources: ...
    async def store_key(self, *, name: str, secret: str | None = None) -> None: ...
    async def ask_server(self, *, url: str, secret: str, body: str | None, seconds: float) -> providers.HttpAnswer: ...
    async def lift_http_deadlines(self) -> None: ...
    async def start_sign_in(self) -> providers.SignInAttempt: ...
    async def await_sign_in(self) -> providers.SignInAttempt: ...
    async def sign_out(self) -> None: ...
    async def balance(self) -> list[providers.Wallet]: ...


class JobCalls(Protocol):
    async def jobs(self) -> list[values.Job]: ...
    async def job_output(self, *, id: str, most: int) -> str: ...
    async def stop_job(self, *, id: str) -> None: ...


class MeterCalls(Protocol):
    async def tokens(self) -> values.Tokens: ...

    async def cost(self) -> goal_values.Cost: ...

    async def usage(self) -> values.Usage | None:
        """The first call after an opening goes through the whole log."""


class LogCalls(Protocol):
    async def rename(self, *, title: str) -> str:
        """Returns it as dsh keeps it."""

    async def log_holds_secrets(self) -> bool:
        """Whether the log, or a subagent's, has a value that was withheld from the model."""

    async def export_log(self, *, path: str) -> None: ...


class McpCalls(Protocol):
    async def await_servers(self, *, names: list[str]) -> None: ...
    async def probe_servers(self) -> None: ...
    async def server_prompt(self, *, server: str, name: str, given: dict[str, str]) -> list[values.PromptMessage]: ...


class RewindCalls(Protocol):
    async def occupation(self) -> values.Occupation | None: ...

    async def end_jobs(self, *, started_since_ms: float) -> list[values.Job]:
        """Returns those that were running. The model is not told."""

    async def summarised(self, *, messages: list[int]) -> list[int]:
        """Those of the messages that the model now knows only from a summary."""

    async def undo(self, *, prompts: list[int], start: int, marker: str, restore: values.Restoration) -> None:
        """The model sees `marker` in place of all from `start` on."""

    async def redo(self, *, prompts: list[int], accounts: list[str], restore: values.Restoration) -> None: ...


class BudgetCalls(Protocol):
    async def last_report(self) -> report_values.GoalReport | None: ...
    async def budget(self) -> goal_values.Budget: ...
    async def set_budget(self, *, budget: goal_values.Budget) -> None: ...


class CheckCalls(Protocol):
    async def run_check(self, *, run: goal_values.CheckRun) -> goal_values.CheckResult: ...

    async def record_findings(self, *, title: str, output: str) -> None:
        """Shows a card of a command that has already run."""

    async def hold_scratch(self, *, folder: str) -> None:
        """The plugin removes it if we are killed."""


class GoalCalls(BudgetCalls, Protocol):
    async def goal_total(self) -> goal_values.GoalTotal: ...
    async def record_start(self, *, start: goal_values.GoalStart) -> None: ...
    async def unreported_run(self) -> report_values.RunEnd | None: ...
    async def record_report(self, *, report: report_values.GoalReport) -> None: ...
    async def record_need(self, *, need: report_values.Need) -> None: ...

    async def needs(self, *, since_ms: float) -> list[str]:
        """Returns what has waited for the user since then, and still does."""

    async def resume_after_crash(self, *, seconds: float, told: str) -> bool:
        """Goes on with the run that was cut off, which has lasted at least this long. Returns whether there was one."""

    async def stop_run(self) -> list[values.Job]:
        """Ends the work of the goal's run, and returns the background jobs that it ended."""

    async def record_note(self, *, text: str) -> None:
        """Shows the user this Markdown, now and whenever the thread is reopened."""

    async def tell_of_check(self, *, check: str, text: str) -> None:
        """Tells the model with its next request, unless the project has another check by then."""


class ThreadCalls(CheckCalls, GoalCalls, JobCalls, MeterCalls, LogCalls, McpCalls, RewindCalls, Protocol):
    """Each also carries the thread's id."""

    async def open(
        self,
        *,
        how: Opening,
        source: str | None,
        may_migrate: bool,
        route: values.Route,
        project: place_values.Project,
        files_read: dict[str, str],
    ) -> int:
        """Takes dsh's lock. Returns the length of the log; the thread's state is in the feed by then."""

    async def read(self, *, cwd: str, route: values.Route) -> int:
        """As `open`, with no lock."""

    async def close(self) -> None: ...

    async def release(self) -> values.Occupation | None:
        """Closes the thread unless that would cut something short, and then says what."""

    async def activity(self) -> values.Activity: ...
    async def refresh(self) -> None: ...
    async def configure(self, *, settings: values.Settings) -> None: ...

    async def adopt_route(self, *, route: values.Route) -> None:
        """Only in a thread where no model has been picked or has answered."""

    async def fit_compaction(self, *, route: values.Route, headroom_tokens: int, max_tokens: int) -> None: ...
    async def prompt(self, *, ticket: int, parts: list[values.Part], files: list[str], steer: bool) -> None: ...

    async def command(self, *, ticket: int, line: str, images: list[values.ImagePart], files: list[str]) -> Work:
        """Returns the work that the command started. Its reply comes in the feed."""

    async def compact(self, *, ticket: int, focus: str, instruction: str) -> Work: ...
    async def record_command(self, *, command_id: str, name: str, args: str) -> None: ...
    async def record_reply(self, *, command_id: str, text: str, failed: bool) -> None: ...
    async def hide_next_command(self) -> None: ...

    async def warn_of_jobs(self, *, text: str) -> None:
        """If the work ends by itself while a job runs, the model gets this text and one more turn."""

    async def record_origin(self, *, origin: values.Origin) -> None: ...
    async def surround(self, *, surroundings: place_values.Surroundings) -> None: ...

    async def withhold(self, *, secret: list[place_values.Withheld]) -> None:
        """Replaces the list of values that the model must not read. `--log-file` masks a parameter of this name."""

    async def without_secrets(self, *, secret: str) -> str:
        """The text as the model would get it."""

    async def mark_read(self, *, versions: dict[str, str], on_disk: list[str]) -> None:
        """The model may then edit these files: in the versions given, or as they now are on the disk."""

    async def report_lost_jobs(self) -> list[values.Job]:
        """Tells the model of the jobs that ended with an earlier process, and returns them. Each comes once."""

    async def settle(self, *, await_goal: bool) -> bool:
        """Returns when the work has ended. True means that a goal goes on in the background."""

    async def abort(self, *, ticket: int) -> None: ...

    async def stop(self) -> list[values.Job]:
        """Returns the background jobs that it ended. The model has been told."""

    async def history(self, *, reader: int, seen: dict[str, int]) -> list[Event]:
        """The next page for this reader. An empty one is the end."""

    async def read_image(self, *, attachment: dict[str, Any] | None) -> str: ...


def remote(group: Callable[..., Group], send: Send) -> Group:
    """An object that has this group's calls, and no others."""
    return typing.cast(Group, _Remote(group, send))


class _Remote:
    def __init__(self, group: object, send: Send) -> None:
        self._group, self._send = group, send

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        return functools.partial(self._call, _in_camel_case(name), getattr(self._group, name).__annotations__["return"])

    async def _call(self, method: str, result: object, /, **params: object) -> Any:
        given = {_in_camel_case(name): plain(value) for name, value in params.items() if value is not None}
        return await self._send(method, given, result)


def plain(value: object) -> object:
    if isinstance(value, list):
        return list(map(plain, value))
    return value.model_dump(exclude_none=True) if isinstance(value, values.Record) else value
