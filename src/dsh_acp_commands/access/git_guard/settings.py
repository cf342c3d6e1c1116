"""Tells which of git's settings cannot name a program, and takes the others back."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.users_git import UsersGit

Settings = list[tuple[str, str]]

_HARMLESS = re.compile(
    r"""(user|author|committer)\.(name|email)|(color|advice|column|status|pull|branch|gui)\..*
    |remote\..+\.(url|pushurl|fetch|push|tagopt|prune|prunetags|mirror|promisor|partialclonefilter|gh-resolved)
    |remote\.pushdefault|submodule\.(active|.+\.(url|active|branch))|init\.defaultbranch|lfs\.repositoryformatversion
    |core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol
        |safecrlf|sparsecheckout|sparsecheckoutcone|longpaths|quotepath|whitespace|excludesfile)
    |extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)|index\.sparse|(commit|tag)\.gpgsign
    |push\.(default|autosetupremote|followtags)|fetch\.(prune|prunetags)|merge\.(ff|conflictstyle)
    |rebase\.(autostash|autosquash|updaterefs)|rerere\.enabled|diff\.(algorithm|renames|colormoved)|gc\.auto
    |receive\.denycurrentbranch|https?\.postbuffer""",
    re.VERBOSE,
)


def _is_harmless(key: str, value: str, is_in_project: Callable[[str], bool]) -> bool:
    if key == "core.worktree":  # Each submodule has one. git writes its files wherever this leads.
        return is_in_project(value)
    # An address such as `ext::sh` names a program, and one that starts with a hyphen is an option.
    return bool(_HARMLESS.fullmatch(key)) and not (
        key.endswith(("url", "remote", "options", "head", "octopus")) and re.match(r"\w+::|-", value)
    )


def taken_back(
    git: UsersGit, before: bytes, now: bytes, is_in_project: Callable[[str], bool]
) -> tuple[bytes, list[str]]:
    """Returns the settings with only their harmless changes, and the keys that were put back."""
    with tempfile.TemporaryDirectory(dir=folders.state()) as folder:
        file = Path(folder, "config")

        def risky_in(text: bytes) -> Settings | None:
            file.write_bytes(text)
            found = git.settings(file.parent, "--file", str(file))
            return found and [pair for pair in found if not _is_harmless(*pair, is_in_project)]

        old, new = risky_in(before), risky_in(now)
        if old is None or new is None:
            return before, []
        keys = sorted({key for key, _ in [*old, *new] if _values(old, key) != _values(new, key)})
        for key in keys:
            git.ask(file.parent, "config", "--file", str(file), "--unset-all", key)
            for value in _values(git.settings(file.parent, "--file", str(_with(file, before))) or [], key):
                git.ask(file.parent, "config", "--file", str(file), "--add", key, value)
        mended = file.read_bytes()
        return (mended if sorted(risky_in(mended) or []) == sorted(old) else before), keys


def _with(file: Path, text: bytes) -> Path:
    (beside := file.with_name("before")).write_bytes(text)
    return beside


def _values(settings: Settings, key: str) -> list[str]:
    return [value for name, value in settings if name == key]
