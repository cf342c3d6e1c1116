"""Compares git's hooks and settings with the note of them, and carries out what fates.py decides. Blocking.

After each look the note has things as they then are. So a change is judged once, and one that is in doubt stays in
place, as a case in the note, until it is decided.
"""

import time
import uuid
from collections.abc import Container, Sequence
from pathlib import Path

from dsh_acp_commands import deadlines
from dsh_acp_commands.access.git_guard import files, note
from dsh_acp_commands.access.git_guard.alterations import Alteration, ChangedAgain, Comparison, take_back
from dsh_acp_commands.access.git_guard.fates import Fate, Judgement, Writing, judge
from dsh_acp_commands.access.git_guard.files import Elsewhere, Files, Kind
from dsh_acp_commands.access.git_guard.note import Case, Note, Stage
from dsh_acp_commands.access.git_guard.submodules import Submodules
from dsh_acp_commands.access.git_guard.tracked import TrackedHooks
from dsh_acp_commands.changes.running import board
from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.disk import owners
from dsh_acp_commands.disk.checkouts import top_above
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.paths import real
from dsh_acp_commands.disk.stamps import TICK_NS
from dsh_acp_commands.disk.users_git import UsersGit

# A link or a pointer that is put back uncovers other files, which are then compared too.
_MOST_PASSES = 3
_MOST_FILES_NOTED = 500


class NoteLost(OSError):
    def __init__(self) -> None:
        super().__init__("the note of how they were before has been lost")


class Inspector:
    def __init__(
        self, thread: str, roots: Sequence[Path], landmarks: Landmarks, git: UsersGit, pointers: Sequence[Path] = ()
    ) -> None:
        """`thread` is as spans name it. `roots` are all that its model can write, the main folder first."""
        self._thread = thread
        self._roots = roots
        self._landmarks = landmarks
        self._git = git
        self._pointers = dict.fromkeys(pointers, Kind.POINTER)
        self._submodules = Submodules(git)
        self._tracked = TrackedHooks(git)
        self._last_found: tuple[Files | None, Elsewhere] = None, {}
        self._looked_ns = 0

    def watches(self, path: Path) -> bool:
        """Returns whether writing this real path could change what git runs."""
        parts = [part.lower().rstrip(". ") for part in path.parts]
        if ".git" in parts:
            is_a_setting = parts[-1] in (".git", "config", "config.worktree", "commondir", "gitdir")
            return is_a_setting or "hooks" in parts[parts.index(".git") :]
        found, elsewhere = self._as_now(self._repositories(may_be_late=True))
        hooks_folders = {each.parent / "hooks" for each in found}
        return path in found or path in elsewhere or path.parent in elsewhere or path.parent in hooks_folders

    def look(self) -> list[Case]:
        """Puts back what surely was the agent's. Returns the cases that this thread must ask about or tell of."""
        with note.locked() as noted:
            self._look(noted)
            return self._own_cases(noted)

    def has_anything_to_look_at(self) -> bool:
        """Returns whether something runs here, or has left a change that nobody has dealt with."""
        if any(map(self._shares_a_folder, board.unread_by("guard"))) or note.has_version_1(self._roots):
            return True
        return any(self._is_ours(case.alteration.path) for case in note.peek().cases)

    def decide(self, ids: Container[str], *, goes_back: bool | None) -> list[Case]:
        """Settles these doubts by the user's answer, or with None by the default of each. Returns as `look` does."""
        with note.locked() as noted:
            self._look(noted)  # The user may have changed more while they were asked.
            # The latest first, because an earlier change can go back only once those after it have.
            for case in reversed([each for each in noted.cases if each.id in ids and each.stage is Stage.IN_DOUBT]):
                if goes_back is False:
                    noted.cases.remove(case)
                else:
                    self._settle(noted, case, goes_back=bool(goes_back or case.goes_back))
            return self._own_cases(noted)

    def close_cases(self, ids: Container[str]) -> None:
        with note.locked() as noted:
            noted.cases = [case for case in noted.cases if case.id not in ids]

    def let_go(self) -> None:
        """Leaves this thread's cases to whoever looks next."""
        with note.locked() as noted:
            own = self._own_cases(noted)
            noted.cases = [case._replace(process="") if case in own else case for case in noted.cases]

    def _look(self, noted: Note) -> None:
        note.take_in_version_1(noted, self._roots)
        began_ns = time.time_ns()
        all_spans = board.unread_by("guard")
        spans = [span for span in all_spans if self._shares_a_folder(span)]
        self._tracked.follow_commits(self._outside_gits_folders(noted.elsewhere), spans)
        if spans and not noted.was_lost:
            repositories = self._compare(noted, spans)
            self._note_new_places(noted, repositories)
        else:
            self._note_afresh(noted, all_spans)
        self._take_over_cases(noted)
        self._looked_ns = began_ns
        for span in spans:
            if span.ended_ns is not None and all(self._is_ours(Path(each)) for each in span.folders):
                board.mark_read(span, "guard")
        if noted.was_lost and any(not span.is_approved for span in spans):
            raise NoteLost

    def _compare(self, noted: Note, spans: Sequence[Span]) -> list[Path]:
        """Judges each difference, and notes it. Returns the repositories that there are afterwards."""
        for _ in range(_MOST_PASSES):
            repositories = self._repositories()
            before = {path: each for path, each in noted.files.items() if self._is_ours(path)}
            now = self._as_noted(noted, repositories, before)
            comparison = Comparison(before, now, self._roots, self._pointers, self._git)
            cases = []
            # What lies behind a new link is compared once the link has gone.
            for path in [path for path in comparison.differing() if _is_reached_directly(path)]:
                cases += self._cases_at(path, comparison, spans, noted)
            if not any(case.stage is Stage.PUT_BACK for case in cases):
                break
        return repositories

    def _as_noted(self, noted: Note, repositories: list[Path], before: Files) -> Files:
        """Returns what is now in the places that the note knows, and in any new repository."""
        now = files.files_of(repositories, noted.elsewhere, self._roots)
        # Another project that shares a folder with ours may have noted a repository that we do not find.
        unfound = {path: files.read(path, each.kind) for path, each in before.items() if path not in now}
        return now | {path: each for path, each in unfound.items() if each}

    def _cases_at(self, path: Path, comparison: Comparison, spans: Sequence[Span], noted: Note) -> list[Case]:
        judgement = self._judge(path, comparison, spans)
        before, now = comparison.before.get(path), comparison.now.get(path)
        alterations = [] if judgement.fate is Fate.STAYS else comparison.alterations_at(path)
        if alterations and self._tracked.is_gits_doing(path, before, now):
            alterations = []
        noted.set_file(path, now)
        return [self._open_case(noted, each, judgement) for each in alterations]

    def _judge(self, path: Path, comparison: Comparison, spans: Sequence[Span]) -> Judgement:
        spans = [span for span in spans if span.reaches(path)]
        # Whoever opened a span had just looked. That stands in for our own last look in a new process.
        starts = [span.started_ns for span in spans if list(span.folders) == list(map(str, self._roots))]
        looked_ns = self._looked_ns or min(starts, default=0)
        written_ns = files.written_ns(path)
        now = comparison.now.get(path)
        tick_ns = TICK_NS if written_ns % 10**9 else 2 * 10**9
        writing = Writing(
            written_ns,
            may_be_earlier=now is None or now.kind is Kind.SETTINGS,
            was_moved_in=written_ns < looked_ns - tick_ns,
        )
        return judge(writing, spans, time.time_ns(), deadlines.QUICK_COMMAND * 1e9, tick_ns)

    def _open_case(self, noted: Note, alteration: Alteration, judgement: Judgement) -> Case:
        fate, suspect = judgement
        assert suspect
        goes_back = fate in (Fate.GOES_BACK, Fate.GOES_BACK_UNLESS_CLAIMED)
        # A call that still runs will look again when it ends, and its own model must hear.
        is_anothers = suspect.ended_ns is None and not suspect.is_job
        thread, process = (suspect.thread, suspect.process) if is_anothers else (self._thread, owners.THIS_PROCESS)
        case = Case(uuid.uuid4().hex, alteration, Stage.IN_DOUBT, goes_back, suspect.command, thread, process)
        noted.cases.append(case)
        is_asked = fate in (Fate.GOES_BACK_UNLESS_CLAIMED, Fate.STAYS_UNLESS_DISOWNED) and not suspect.was_cut_short
        return case if is_asked else self._settle(noted, case, goes_back=goes_back)

    def _settle(self, noted: Note, case: Case, *, goes_back: bool) -> Case:
        stage = self._put_back(noted, case.alteration) if goes_back else Stage.LEFT
        settled = case._replace(stage=stage)
        noted.cases = [settled if each.id == case.id else each for each in noted.cases]
        return settled

    def _put_back(self, noted: Note, alteration: Alteration) -> Stage:
        try:
            written = take_back(self._git, alteration)
        except ChangedAgain:
            # If the later change goes back too, it goes all the way.
            noted.cases = [case._replace(alteration=alteration.joined_with(case.alteration)) for case in noted.cases]
            return Stage.LEFT
        except OSError:
            return Stage.STUCK
        noted.set_file(alteration.path, written)
        return Stage.PUT_BACK

    def _take_over_cases(self, noted: Note) -> None:
        """Takes the cases of a thread that has closed or crashed. Its questions had no answer."""
        for case in reversed(list(noted.cases)):
            if self._is_ours(case.alteration.path) and not owners.still_runs(case.process):
                own = case._replace(thread=self._thread, process=owners.THIS_PROCESS)
                noted.cases[noted.cases.index(case)] = own
                if own.stage is Stage.IN_DOUBT:
                    self._settle(noted, own, goes_back=own.goes_back)

    def _note_afresh(self, noted: Note, all_spans: Sequence[Span]) -> None:
        """For when nothing has run here, so that every change is the user's."""
        found, elsewhere = self._as_now(self._repositories())
        is_crowded = len(noted.files) > _MOST_FILES_NOTED

        def stays(path: Path) -> bool:
            is_needed = not is_crowded or any(span.reaches(path) for span in all_spans)
            return is_needed and not self._is_ours(path)

        noted.files = {path: each for path, each in noted.files.items() if stays(path)} | found
        noted.elsewhere = {path: kind for path, kind in noted.elsewhere.items() if stays(path)} | elsewhere
        self._tracked.follow_commits(self._outside_gits_folders(elsewhere), [])

    def _note_new_places(self, noted: Note, repositories: list[Path]) -> None:
        """Only those, because anything else may have been written since it was compared."""
        found, elsewhere = self._as_now(repositories)
        new = {path: kind for path, kind in elsewhere.items() if path not in noted.elsewhere}
        noted.files = {path: each for path, each in found.items() if path in new or path.parent in new} | noted.files
        noted.elsewhere |= new
        self._tracked.follow_commits(self._outside_gits_folders(new), [])

    def _as_now(self, repositories: list[Path]) -> tuple[Files, Elsewhere]:
        """git is asked where else it takes hooks and settings from only when one of them has changed."""
        known, elsewhere = self._last_found
        found = files.files_of(repositories, elsewhere, self._roots)
        if found != known:
            elsewhere = dict(self._pointers)
            for repository in repositories:
                elsewhere |= files.taken_from_elsewhere(self._git, repository, found)
            found = files.files_of(repositories, elsewhere, self._roots)
            self._last_found = found, elsewhere
        return found, elsewhere

    def _repositories(self, *, may_be_late: bool = False) -> list[Path]:
        inside = [path for path in self._landmarks.everywhere(may_be_late=may_be_late) if path.name.lower() == ".git"]
        above = top_above(self._roots[0].parent)
        return self._submodules.added_to([*inside, *([above / ".git"] if above else [])])

    def _outside_gits_folders(self, elsewhere: Elsewhere) -> list[Path]:
        return [path for path, kind in elsewhere.items() if kind is not Kind.POINTER and self._is_ours(path)]

    def _own_cases(self, noted: Note) -> list[Case]:
        return [case for case in noted.cases if (case.thread, case.process) == (self._thread, owners.THIS_PROCESS)]

    def _is_ours(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._roots))

    def _shares_a_folder(self, span: Span) -> bool:
        return any(map(span.reaches, self._roots)) or any(self._is_ours(Path(each)) for each in span.folders)


def _is_reached_directly(path: Path) -> bool:
    return Path(real(path.parent)) == path.parent
