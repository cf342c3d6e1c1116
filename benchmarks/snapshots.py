"""What /undo's snapshots cost in a large project, against `git status` there."""

import functools
import os
import statistics
import time
from pathlib import Path
from unittest import mock

import psutil

from benchmarks.meters import Figures, milliseconds
from dsh_acp_commands.access.rules import Access
from dsh_acp_commands.access.secrets.finder import SecretFinder
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.values import Origin

from rig.client import Thread
from rig.model import edit, shell
from rig.project import git, repository
from rig.world import EVERYTHING, World

# Each project's own files, and those in its ignored node_modules.
PROJECTS = {
    "20,000 files": (20_000, 0),
    "The same, and 50,000 in `node_modules`": (20_000, 50_000),
    "200,000 files": (200_000, 0),
}
# The most that a prompt may take longer than in an empty project, in runs of `git status`.
TARGETS = {
    "A prompt with no tool": None,
    "A prompt that edits with a file tool": None,
    "The project's first command": None,
    "A later command": 4,
    "The first command of another thread": 8,
    "/undo": None,
}
# Ten copies would be 10×. The databases' journals alone come and go by a tenth of a small store.
MOST_GROWTH, MOST_DIFF_MEGABYTES = 1.5, 200
IGNORED_FILES = 10_000
FORMATTED_FILES, MOST_SLOWDOWN_BY_FORMATTING = 600, 1.5


def _stored_bytes(world: World) -> int:
    return sum(path.stat().st_size for path in (world.home / ".local" / "state").rglob("*") if path.is_file())


def _fill(top: Path, files: int) -> None:
    for number in range(files):
        folder = top / f"package{number // 2500}" / f"module{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(f"value_{number} = {number}\n" * 100)


def _thread_in_a_project(world: World, files: int, dependencies: int) -> Thread:
    _fill(world.work, files)
    if dependencies:
        _fill(world.work / "node_modules", dependencies)
        (world.work / ".gitignore").write_text("node_modules/\n")
    git(world.work, "init", "-q")
    git(world.work, "config", "gc.auto", "0")
    repository(world.work, {"a.py": "step 0\n"})
    time.sleep(1)  # git reads a file again for as long as it is as new as the index.
    thread = world.open()
    thread.prompt("hi")
    return thread


def _one_size(files: int, dependencies: int, rounds: int) -> Figures:
    """Each prompt goes to an empty project first, so that the machine's drift is taken out with the rest."""
    with World(needs=EVERYTHING) as empty, World(needs=EVERYTHING) as large:
        threads = {empty: _thread_in_a_project(empty, 0, 0), large: _thread_in_a_project(large, files, dependencies)}

        def added(line: str, *replies: object) -> float:
            times = []
            for world, thread in threads.items():
                world.model.script(*replies)
                times.append(milliseconds(functools.partial(thread.prompt, line)))
            return times[1] - times[0]

        talk = [added("hi") for _ in range(rounds)]
        edits = [added("edit", *edit("a.py", f"step {n}", f"step {n + 1}")) for n in range(rounds)]
        first = added("run", [shell("echo 0 >> a.py")])
        threads[large].prompt("/diff")  # It waits for a first scan that the command did not wait for.
        later, statuses = [], []
        for number in range(rounds):
            later.append(added("run", [shell(f"echo {number + 1} >> a.py; touch new{number}")]))
            statuses.append(milliseconds(lambda: git(large.work, "status")))
        undo = added("/undo")
        assert (large.work / "a.py").read_text().endswith(f"\n{rounds - 1}\n")
        for_one, firsts = _stored_bytes(large), []
        for _ in range(9):
            threads.update({world: thread.client.new() for world, thread in threads.items()})
            firsts.append(added("run", [shell("echo more >> a.py")]))
        times = [*map(statistics.median, (talk, edits, [first], later, firsts)), undo]
        more = {"git status": statistics.median(statuses), "growth": _stored_bytes(large) / for_one}
    return dict(zip(TARGETS, times, strict=True)) | more


def _peak_megabytes_of_diff() -> float:
    with World(needs=EVERYTHING) as world:
        thread = world.open()
        world.model.script([shell("for i in $(seq 50); do yes $i | head -c 10M > $i.o; done")])
        thread.prompt("build")
        assert len(thread.prompt("/diff").cards) == 50
        if not (status := Path(f"/proc/{thread.client.process.pid}/status")).exists():
            return psutil.Process(thread.client.process.pid).memory_info().rss / 2**20
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024


def _slowdown_of_diff_by_formatting(rounds: int) -> float:
    """Two projects take turns. The files of both are saved anew each time, so that nothing is remembered of them."""
    with World(needs=EVERYTHING) as world:
        client, threads = world.connect(), {}
        for name in ("as left", "formatted"):
            _fill(world.root / name, FORMATTED_FILES)
            client.cwd = world.root / name
            threads[name] = client.new()
            world.model.script([shell("for file in */*/*.py; do echo 'added=1' >> $file; done")])
            threads[name].prompt("change them all")

        def time_of_diff(name: str) -> float:
            for path in (world.root / name).rglob("*.py"):
                text = path.read_text()
                path.write_text(text.replace("added=1", "added = 1") + "\n" if name == "formatted" else text)
            return milliseconds(lambda: threads[name].prompt("/diff"))

        return statistics.median(time_of_diff("formatted") / time_of_diff("as left") for _ in range(rounds))


def _share_of_finding_secrets(rounds: int) -> float:
    """In runs of `git status`. It is a mean, because most commands are spared the full search."""
    with World() as world, mock.patch.dict(os.environ, world.env, clear=True):
        _fill(world.work, 20_000)
        _fill(world.work / "local", IGNORED_FILES)
        repository(world.work, {".gitignore": "local/\n.env\n", "a.py": ""})
        (world.work / ".env").write_text("API_KEY=made-up-value-4471\n")
        roots = [world.work]
        origin = mock.Mock(find=Origin)
        finder = SecretFinder(roots, Landmarks(roots), UsersGit(roots), origin, {})
        look = functools.partial(finder.look, Access(), everywhere=True, named=[world.work / "a.py"])
        look()
        looks, statuses = [], []
        for number in range(3 * rounds):
            (world.work / f"new{number}").touch()
            time.sleep(0.3)
            statuses.append(milliseconds(lambda: git(world.work, "status")))
            looks.append(milliseconds(look))
        return statistics.mean(looks) / statistics.median(statuses)


def run(rounds: int) -> bool:
    large = [_one_size(*counts, rounds) for counts in PROJECTS.values()]
    print(f"| More than in an empty project | {' | '.join(PROJECTS)} | Target |\n|{'---|' * (len(PROJECTS) + 2)}")
    print("| `git status` itself |", *(f"{size['git status']:,.0f} ms |" for size in large), "|")
    misses = []

    def row(name: str, cells: list[str], figures: list[float], target: float | None, unit: str) -> None:
        misses.append(target is not None and max(figures) > target)
        verdict = "" if target is None else f"{target}{unit}" + " MISSED" * misses[-1]
        print(f"| {name} | {' | '.join(cells + [''] * (len(PROJECTS) - len(cells)))} | {verdict} |")

    for name, target in TARGETS.items():
        added = [size[name] for size in large]
        ratios = [each / size["git status"] for each, size in zip(added, large, strict=True)]
        row(
            name, [f"{ms:+,.0f} ms, {ratio:.1f}×" for ms, ratio in zip(added, ratios, strict=True)], ratios, target, "×"
        )
    growth = [size["growth"] for size in large]
    row("The store for ten threads, against one", [f"{each:.2f}×" for each in growth], growth, MOST_GROWTH, "×")
    peak = _peak_megabytes_of_diff()
    row("Our peak memory, with `/diff` after a 500 MB build", [f"{peak:.0f} MB"], [peak], MOST_DIFF_MEGABYTES, " MB")
    slowdown = _slowdown_of_diff_by_formatting(rounds)
    name = f"`/diff` after the user has formatted {FORMATTED_FILES} changed files, against before"
    row(name, [f"{slowdown:.1f}×"], [slowdown], MOST_SLOWDOWN_BY_FORMATTING, "×")
    share = _share_of_finding_secrets(rounds)
    row(
        f"Finding secrets for a later command, with {IGNORED_FILES:,} ignored files", [f"{share:.1f}×"], [share], 1, "×"
    )
    return not any(misses)
