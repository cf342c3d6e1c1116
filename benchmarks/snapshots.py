"""What /undo's snapshots cost in a large project, against the same prompts in an empty one."""

import statistics

from benchmarks.meters import Figures, milliseconds

from rig.model import edit, shell
from rig.world import World

SIZES = (0, 20_000, 200_000)
# At 20,000 files: the most milliseconds more than in the empty project.
TARGETS = {
    "A prompt with no tool": 10,
    "A prompt that edits with a file tool": 500,
    "The first command": 10_000,
    "A later command": 500,
    "/undo": None,
}


def _one_size(files: int, rounds: int) -> Figures:
    with World() as world:
        for number in range(files):
            folder = world.work / f"package{number // 2500}" / f"module{number // 50}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"file{number}.py").write_text(f"value_{number} = {number}\n" * 100)
        (world.work / "a.py").write_text("step 0\n")
        thread = world.open()
        thread.prompt("hi")

        def timed(line: str, *replies: object) -> float:
            world.model.script(*replies)
            return milliseconds(lambda: thread.prompt(line))

        talk = [timed("hi") for _ in range(rounds)]
        edits = [timed("edit", *edit("a.py", f"step {n}", f"step {n + 1}")) for n in range(rounds)]
        first = timed("run", [shell("echo 0 >> a.py")])
        thread.prompt("/diff")  # It waits for a first snapshot that the command did not wait for.
        later = [timed("run", [shell(f"echo {n + 1} >> a.py")]) for n in range(rounds)]
        undo = timed("/undo")
        assert (world.work / "a.py").read_text().endswith(f"\n{rounds - 1}\n")
    return dict(
        zip(
            TARGETS,
            [statistics.median(talk), statistics.median(edits), first, statistics.median(later), undo],
            strict=True,
        )
    )


def run(rounds: int) -> bool:
    empty, usual, huge = (_one_size(files, rounds) for files in SIZES)
    print("| ms | Empty project | 20,000 files | Target | 200,000 files |\n|---|---|---|---|---|")
    met = True
    for name, target in TARGETS.items():
        missed = target is not None and usual[name] - empty[name] > target
        met &= not missed
        more = [f"{size[name] - empty[name]:+,.0f} ({size[name] / empty[name]:.1f}×)" for size in (usual, huge)]
        verdict = "" if target is None else f"+{target:,}" + (" MISSED" if missed else "")
        print(f"| {name} | {empty[name]:,.0f} | {more[0]} | {verdict} | {more[1]} |")
    return met
