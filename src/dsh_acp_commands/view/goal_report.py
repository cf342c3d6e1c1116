"""A goal's report as the user reads it: the outcome in a sentence, and then a short list."""

from collections.abc import Sequence

from dsh_acp_commands.dsh.goal_values import Spent
from dsh_acp_commands.dsh.report_values import ChangedData, ChangedFiles, Commits, GoalReport, Proof
from dsh_acp_commands.view.costs import roughly
from dsh_acp_commands.view.goals import RESUME
from dsh_acp_commands.view.markdown import code, counted, duration, first_of, headline, inline

MOST_NAMED = 5
_MOST_NEEDS = 10


def as_text(report: GoalReport) -> str:
    lines = [
        _of_needs(report.needs_you),
        _of_files(report.files) if report.files else "",
        _of_tests(report.proof) if report.proof else "",
        _of_data(report.data, report.more_data),
        _of_dependencies(report.dependencies),
        *map(_of_commits, report.git),
        _of_spending(report.spent) if report.spent else "",
    ]
    opening = f"{_opening(report)} {RESUME}" if report.can_resume else _opening(report)
    return "\n\n".join(filter(None, [opening, "\n".join(f"- {line}" for line in lines if line)]))


def _opening(report: GoalReport) -> str:
    check = code(headline(report.check or "", 200))
    match report.outcome:
        case "paused" | "blocked" | "stopped":
            heading = f"Goal {report.outcome}"
            return f"**{heading}:** {report.cause}" if report.cause else f"**{heading}.**"
        case "check-fails":
            return (
                f"**Goal stopped:** files changed after the model marked it complete, and {check} now fails. "
                "Send a message to have that fixed."
            )
        case "unchecked":
            return "**Goal complete.** Nothing was checked: `/check` sets a check."
        case "only-with-changed-tests":
            return f"**Goal complete**, but {check} passes **only with changed tests**. Read those changes."
        case "changed-with-the-code":
            return (
                f"**Goal complete.** {check} passed, but the old tests fail on today's code: behaviour or names "
                "changed, and the tests with them. Look at whether that was meant."
            )
        case "tests-changed":
            why = report.proof.why_unknown if report.proof else "there is no record of it"
            return f"**Goal complete.** {check} passed, but nothing more is known, because {why}."
        case "passed":
            return f"**Goal complete.** {check} passed{_of_the_pass(report.proof)}"


def _of_the_pass(proof: Proof | None) -> str:
    if proof and proof.fails_without_change:
        return ", and today's tests **fail without the change**."
    if proof and (proof.added or proof.changed):
        return ". It was not shown that the tests notice the change."
    return "."


def _of_needs(needs: Sequence[str]) -> str:
    if len(needs) < 2:
        return f"**Needs you:** {needs[0]}" if needs else ""
    more = [f"And {len(needs) - _MOST_NEEDS:,} more."] if len(needs) > _MOST_NEEDS else []
    return "\n  - ".join(["**Needs you:**", *needs[:_MOST_NEEDS], *more])


def _of_files(files: ChangedFiles) -> str:
    if files.has_gaps:
        among = f" Among them: {_names(files.names)}." if files.names else ""
        return f"**Files:** not every change was recorded, so there is no count.{among} `git status` may show more."
    if not files.count:
        return ""
    lines = f" (+{files.lines_added:,} −{files.lines_removed:,})" if files.lines_added or files.lines_removed else ""
    return f"**{counted(files.count, 'file')} changed**{lines}: {_names(files.names, files.count)}. `/diff` shows how."


def _of_tests(proof: Proof) -> str:
    kinds = {"changed": proof.changed, "removed": proof.removed, "added": proof.added}
    parts = [f"{kind} {_names(names)}" for kind, names in kinds.items() if names]
    parts += [f"{proof.unnamed:,} more differ"] if proof.unnamed else []
    return f"**Tests:** {'; '.join(parts)}." if parts else ""


def _of_data(data: Sequence[ChangedData], more: int) -> str:
    sentences = []
    for each in data:
        way_back = f"{code(each.recover)} brings back the earlier one." if each.recover else "No copy was kept."
        sentences.append(f"{code(each.name)} was {'removed' if each.was_removed else 'overwritten'}. {way_back}")
    sentences += [f"`/diff` names {more:,} more."] if more else []
    return f"**Data:** {' '.join(sentences)}" if sentences else ""


def _of_dependencies(folders: Sequence[str]) -> str:
    if not folders:
        return ""
    return f"**Dependencies** changed in {_names(folders)}, so the result may rest on a patched package."


def _of_commits(commits: Commits) -> str:
    where = f" in {code(commits.repository)}" if commits.repository else ""
    pushed = _of_pushes(commits)
    if not commits.count:
        return f"**Git{where}:** {pushed}."
    branch = f" on {code(commits.branch)}" if commits.branch else ""
    subjects = first_of([f"“{inline(each)}”" for each in commits.subjects], MOST_NAMED, commits.count)
    return f"**Git{where}:** {counted(commits.count, 'commit')}{branch}, {pushed}: {subjects}."


def _of_pushes(commits: Commits) -> str:
    parts = []
    if commits.pushed_to:
        how_many = f"{commits.count - commits.unpushed:,} of them " if commits.unpushed else ""
        parts.append(f"{how_many}pushed to {_names(commits.pushed_to)}")
    if commits.perhaps_pushed_to:
        parts.append(f"perhaps pushed to {_names(commits.perhaps_pushed_to)} (git keeps no record of that push)")
    return ", and ".join(parts) or "not pushed"


def _of_spending(spent: Spent) -> str:
    parts = [
        counted(spent.rounds, "round") if spent.rounds else "",
        duration(spent.seconds),
        f"{spent.tokens:,} tokens",
    ]
    if spent.dollars:
        parts.append(roughly(spent.dollars, is_at_peak_prices=spent.is_at_peak_prices))
    unpriced = f" dsh has no price for {code(spent.unpriced)}." if spent.unpriced else ""
    return f"**Took:** {', '.join(filter(None, parts))}.{unpriced}"


def _names(names: Sequence[str], total: int | None = None) -> str:
    return first_of(list(map(code, names)), MOST_NAMED, total)
