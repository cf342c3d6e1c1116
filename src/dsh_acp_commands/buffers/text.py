"""A text file as the model sees it, with LF and no BOM, and changes that keep every other byte."""

import contextlib
import itertools
import mmap
import re
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.paths import reachable
from dsh_acp_commands.dsh.asks import Edit
from dsh_acp_commands.view.diffs import lines_in_common

BOM = "\ufeff"
MAX_TEXT_BYTES = 32 * 1024 * 1024

_CUT_MARK = re.compile(r"\.\.\. \(line truncated to (\d{1,9}) chars\)")
_ENDING = re.compile(r"\r?\n")


class BadEdit(Exception):
    """The message is for the model."""


class OnDisk(NamedTuple):
    raw: str | None
    """None if there is no file."""
    changed_at: float = 0
    has_other_names: bool = False


def on_disk(path: Path) -> OnDisk | None:
    """None for anything but UTF-8 text of a size that we handle."""
    try:
        facts = (path := reachable(path)).stat()
        if not path.is_file() or facts.st_size > MAX_TEXT_BYTES:
            return None
        raw = path.read_bytes().decode()
    except FileNotFoundError:
        return OnDisk(None)
    except (OSError, ValueError):
        return None
    return None if "\0" in raw else OnDisk(raw, max(facts.st_mtime, facts.st_ctime), facts.st_nlink > 1)


def lost_by_a_cut(before: str | None, written: str) -> bool:
    """Returns whether the text holds the mark with which `read` has shortened a line."""
    marks = list(_CUT_MARK.finditer(written))
    if not marks or len(marks) <= len(_CUT_MARK.findall(before or "")):
        return False
    longest = max(map(len, f"{before or ''}\n{written}".split("\n")))
    return any(longest > int(each[1]) // 2 for each in marks)


def would_lose_its_style(path: Path) -> bool:
    """dsh edits a file that is too large for us, and drops its BOM and its CRLF."""
    with contextlib.suppress(OSError, ValueError):
        if reachable(path).stat().st_size > MAX_TEXT_BYTES:
            with reachable(path).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return data[:3] == BOM.encode() or data.find(b"\r\n") >= 0
    return False


def plain(raw: str) -> str:
    return raw.removeprefix(BOM).replace("\r\n", "\n")


def in_the_style_of(raw: str | None, content: str) -> str:
    """New content for a file, with the BOM and the CRLF that the model was not shown."""
    if raw and "\r" not in content and raw.count("\r\n") == raw.count("\n") > 0:
        content = content.replace("\n", "\r\n")
    return BOM + content.removeprefix(BOM) if raw and raw.startswith(BOM) else content


def survives_a_buffer(before: str | None, after: str) -> bool:
    """An editor holds LF, and saves with the one ending that the file had."""
    styled = in_the_style_of(before, plain(after))
    uniform = before is None or before == in_the_style_of(before, plain(before))
    return uniform and after == styled and not after.startswith(BOM) and not re.search("[\r\0]", plain(after))


def edited(raw: str, edit: Edit) -> str:
    old, new = (text.replace("\r\n", "\n").split("\n") for text in (edit.old_string, edit.new_string))
    pattern = re.compile(r"\r?\n".join(map(re.escape, old)))
    count = sum(1 for _ in pattern.finditer(raw))
    if count == 0:
        raise BadEdit("old_string is not in the file. Read it again, and copy the text exactly")
    if count > 1 and not edit.replace_all:
        raise BadEdit(f"old_string occurs {count} times in the file. Give more of the text, or set replace_all")
    same_at_end = lines_in_common(reversed(old[1:]), reversed(new[1:]))
    last_break = raw.rfind("\n")

    def replacement(found: re.Match[str]) -> str:
        if len(new) == 1:
            return new[0]
        had = _ENDING.findall(found[0])
        near = raw.find("\n", found.start()) if found.start() <= last_break else last_break
        usual = "\r\n" if near > 0 and raw[near - 1] == "\r" else "\n"
        kept = had[len(had) - same_at_end :]
        leading = itertools.islice(itertools.chain(had, itertools.repeat(usual)), len(new) - 1 - len(kept))
        return "".join(line + ending for line, ending in zip(new, [*leading, *kept, ""], strict=True))

    return pattern.sub(replacement, raw)
