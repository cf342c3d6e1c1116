"""/jobs"""

import re
import unicodedata

from dsh_acp_commands.commands.context import Command, Context, Group
from dsh_acp_commands.dsh import wording
from dsh_acp_commands.dsh.values import Job
from dsh_acp_commands.view.markdown import code, fence, headline
from dsh_acp_commands.view.replies import Refused

SHOWN_CHARACTERS = 4000

_USAGE = "`/jobs N` shows the end of a job's output, and `/jobs stop N` stops it."


async def run(context: Context) -> str:
    asked = re.fullmatch(r"(?:(stop\s+)?(\d{1,6}))?", unicodedata.normalize("NFKC", context.argument).lower())
    if not asked:
        return Refused(f"`/jobs` lists the background jobs. {_USAGE}")
    if not (jobs := await context.jobs.jobs()):
        return "This thread has no background jobs."
    listing = "\n".join(f"{number}. {_line(job)}" for number, job in enumerate(jobs, 1))
    if not asked[2]:
        return f"{listing}\n\n{_USAGE}"
    if not 1 <= int(asked[2]) <= len(jobs):
        return Refused(f"There is no job {asked[2]}.\n\n{listing}")
    job = jobs[int(asked[2]) - 1]
    if not asked[1]:
        output = await context.jobs.job_output(id=job.id, most=SHOWN_CHARACTERS)
        return f"{_line(job)}\n\n{fence(output) if output.strip() else 'It has written nothing.'}"
    if job.is_running:
        await context.jobs.stop_job(id=job.id)
    return _line(next((each for each in await context.jobs.jobs() if each.id == job.id), job))


def _line(job: Job) -> str:
    return f"{code(headline(job.label, 200))}: {_state(job)}"


def _state(job: Job) -> str:
    if job.status == "killed":
        return "stopped"
    exit_code = wording.job_ending(job.detail).code
    return job.status if exit_code is None else f"ended with exit code {exit_code}"


COMMAND = Command(
    "jobs", run, "List the background jobs, show one's output, or stop one", "[N | stop N]", group=Group.THREAD
)
