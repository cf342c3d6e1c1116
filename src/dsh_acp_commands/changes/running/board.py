"""The spans of every thread and window, as files in one folder. Blocking.

A span's file is written once. Its time is its last sign of life, and its suffix says whether it has ended, so ending it
works on a full disk too. A span that has ended stays until the scan and the git guard have both dealt with it. That is
how the next process learns what a crash cut short. docs/formats.md has the format.
"""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import Literal

from dsh_acp_commands.changes.running.spans import Span
from dsh_acp_commands.disk import folders, owners

HEARTBEAT_SECONDS = 0.1
_STATES = (".open", ".ended", ".cut")
_MAX_AGE_NS = 30 * 86400 * 10**9

Reader = Literal["scan", "guard"]


def post(span: Span) -> None:
    home = _home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / f"{span.id}.open").write_text(json.dumps([owners.THIS_PROCESS, *span]), encoding="ascii")


def keep_alive(span_id: str) -> None:
    with contextlib.suppress(OSError):
        os.utime(_home() / f"{span_id}.open")


def end(span_id: str, time_ns: int, *, was_cut_short: bool) -> None:
    path = _home() / f"{span_id}.open"
    with contextlib.suppress(OSError):
        os.utime(path, ns=(time_ns, time_ns))
        path.rename(path.with_suffix(".cut" if was_cut_short else ".ended"))


def unread_by(reader: Reader) -> list[Span]:
    """Returns the spans that still run, and those whose end this reader has not dealt with."""
    home = _home()
    while True:
        names = set(os.listdir(home)) if home.is_dir() else set()  # noqa: PTH208
        paths = [home / name for name in sorted(names) if name.endswith(_STATES)]
        # A span that has just ended has another name, and must not be missed.
        with contextlib.suppress(FileNotFoundError):
            spans = [_read(path) for path in paths if f"{path.stem}.{reader}" not in names]
            return [span for span in spans if span and reader in _readers_of(span)]


def mark_read(span: Span, reader: Reader) -> None:
    """Notes that the reader has dealt with this span's end. The last reader removes the span."""
    home = _home()
    others = [each for each in _readers_of(span) if each != reader]
    if others:
        (home / f"{span.id}.{reader}").touch()
    if all((home / f"{span.id}.{each}").exists() for each in others):
        for suffix in (*_STATES, ".scan", ".guard"):
            (home / f"{span.id}{suffix}").unlink(missing_ok=True)


def take_in(folder: Path, project: Path) -> None:
    """Takes over what a crash left in a store of version 3, which kept its project's spans itself."""
    for path in folder.glob("*"):
        span = _read(path)
        if span and span.ended_ns is not None:
            post(span._replace(project=str(project)))
            end(span.id, span.ended_ns, was_cut_short=span.was_cut_short)
            path.unlink()


def post_lost_job(span: Span) -> None:
    """For something that was cut short at a time that nobody noted, and so may have run until now."""
    post(span._replace(is_job=True, outlived_its_prompt=True))
    end(span.id, time.time_ns(), was_cut_short=True)


def drop_expired() -> None:
    """Nobody reads the spans of a project that is never opened again."""
    for path in _home().glob("*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime_ns < time.time_ns() - _MAX_AGE_NS:
                path.unlink()


def _read(path: Path) -> Span | None:
    try:
        owner, *fields = json.loads(path.read_bytes())
        span = Span(*fields)._replace(process=owner)
    except (ValueError, TypeError):  # It is still being written, so its call has not begun.
        return None
    last_sign_ns = path.stat().st_mtime_ns
    if path.suffix != ".open":
        return span._replace(ended_ns=last_sign_ns, was_cut_short=path.suffix == ".cut")
    if owners.still_runs(owner):
        return span
    return span._replace(ended_ns=last_sign_ns + int(3 * HEARTBEAT_SECONDS * 1e9), was_cut_short=True)


def _readers_of(span: Span) -> list[Reader]:
    needs: dict[Reader, object] = {"scan": span.project, "guard": span.folders}
    return [reader for reader, is_needed in needs.items() if is_needed]


def _home() -> Path:
    return folders.state() / "running"
