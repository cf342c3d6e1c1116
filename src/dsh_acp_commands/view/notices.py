"""The words for a turn's trouble, a retry and a command's reply."""

from collections.abc import Iterable

from dsh_acp_commands.dsh import events, wording
from dsh_acp_commands.dsh.values import Job, McpStatus, ModelFacts, Usage
from dsh_acp_commands.view.failures import explain
from dsh_acp_commands.view.markdown import clip, code, first_of, headline, inline, literal

_MOST_JOBS_NAMED = 10


def trouble(ended: events.TurnEnded) -> str | None:
    if ended.error:
        what, next_step = explain(ended.error)
        return f"**Error:** {inline(what)}\n\n{next_step}"
    return (
        "**This reply was cut off, because the agent was closed or crashed.**"
        if ended.reason == "interrupted"
        else None
    )


def command_reply(name: str, done: events.CommandDone) -> str:
    if done.id.startswith(events.OWN_COMMAND_PREFIX):
        return done.text
    if not done.text.strip():
        return f"{code('/' + name)} {'failed, and gave no reason' if done.failed else 'is done'}."
    if not (plain := wording.plain_reply(name, done.text)):
        return ""
    reply = literal(clip(plain))
    return f"{code('/' + name)} failed:\n\n{reply}" if done.failed else reply


def retry_notice(retry: events.Retry) -> str:
    count = f"{retry.retry} of {retry.max_retries}" if retry.max_retries else retry.retry
    reason = inline(headline(retry.failure.message, 160))
    return f"**Retry {count}** in {retry.delay_ms / 1000:.1f} s. The model request failed: {reason}"


def of_a_hold_up(event: events.StepBlocked | events.ModelSilent | events.Undelivered | events.MessageUnheard) -> str:
    if isinstance(event, events.MessageUnheard):
        return (
            f"**The model did not get your message** {code(headline(event.text))}. Send it again if you still want it."
        )
    if isinstance(event, events.Undelivered):
        return f"**Something that dsh reported cannot be shown:** {inline(event.reason)}."
    if isinstance(event, events.ModelSilent):
        return f"**The model has said nothing for {event.seconds:g} seconds.** Still waiting; Stop ends the request."
    what = "this message, so the model did not get it" if event.had_prompt else "the model's next step"
    return f"**A hook or plugin in your dsh configuration blocked** {what}."


def instructions_cut(what: str) -> str:
    return (
        f"**The model did not get all of the project's instructions.** dsh {inline(headline(what, 600))}. "
        "Shorten them, "
        "or add `- {id: agent-instructions, config: {maxBytes: 262144}}` to `cordis.patch.yml` in dsh's home."
    )


def running_jobs(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if job.is_running]


def job_names(jobs: Iterable[Job]) -> str:
    return first_of([code(headline(job.label)) for job in jobs], _MOST_JOBS_NAMED)


def jobs_ended(jobs: list[Job], how: str) -> str:
    noun = "job" if len(jobs) == 1 else "jobs"
    return f"**The background {noun} {job_names(jobs)} ended {how}.** The model has been told."


def mcp_error(server: McpStatus) -> str:
    said = f"{inline(headline(server.error or '', 400)).rstrip('.')}."
    advice = (
        " It wants a sign-in, and dsh has no OAuth. Give it a token as an `Authorization` header in your editor's "
        "settings, or run it through a bridge that signs in, such as `mcp-remote`."
    )
    return said + advice * server.wants_sign_in


def not_stored(cause: str) -> str:
    return (
        f"The thread could not be stored: {cause.rstrip('.')}. Its latest part is lost if the agent ends now. "
        "Free some disk space or correct the permissions of dsh's home, then send another message."
    )


def folder_gone(folder: str) -> str:
    return (
        f"The project's folder {folder} has gone. Put it back. If it was moved or renamed, open it there and "
        "reopen this thread from the history."
    )


def context_use(model: ModelFacts, usage: Usage | None) -> str:
    used, size = (usage.used, usage.size) if usage else (0, model.context_window)
    return f"{used:,} of {size:,} tokens ({used / size:.0%})" if size else "unknown"
