"""Tells which of git's settings cannot name a program, and changes a file of settings key by key. Blocking."""

import contextlib
import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.users_git import UsersGit

Values = dict[str, list[str]]
"""The values of each key, in git's order."""

KEPT_AS_KEYS = "setting"
"""Marks what is kept for /recover as the JSON of some `Values`, and not as a whole file."""

_HARMLESS = re.compile(
    r"""(user|author|committer)\.(name|email|signingkey|useconfigonly)
    |(advice|am|apply|blame|branch|checkout|clean|color|column|commit|commitgraph|feature|grep|gui|i18n|index|log
        |mailmap|notes|pack|pretty|pull|push|rebase|repack|rerere|revert|splitindex|stash|status|tag|versionsort
        |worktree)\..*
    |remote\..+\.(url|pushurl|fetch|push|tagopt|prune|prunetags|mirror|promisor|partialclonefilter|gh-resolved
        |skipdefaultupdate|skipfetchall|followremotehead)
    |remote\.pushdefault|remotes\..*|init\.defaultbranch|help\.autocorrect|gpg\.format|gitflow\.(branch|prefix)\..*
    |submodule\.(active|recurse|fetchjobs|propagatebranches|.+\.(url|active|branch|ignore|shallow|fetchrecursesubmodules))
    |lfs\.(repositoryformatversion|fetchinclude|fetchexclude|concurrenttransfers|(.+\.)?(access|locksverify))
    |core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol
        |safecrlf|sparsecheckout|sparsecheckoutcone|longpaths|quotepath|whitespace|excludesfile|abbrev|commentchar
        |commitgraph|compression|untrackedcache|preloadindex|fscache|splitindex|multipackindex|trustctime|checkstat)
    |extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)
    |fetch\.(prune|prunetags|all|parallel|recursesubmodules|writecommitgraph|fsckobjects|output)
    |merge\.(ff|conflictstyle|log|autostash|renames|renamelimit|renormalize|stat|verbosity|directoryrenames)
    |diff\.(algorithm|renames|renamelimit|colormoved|colormovedws|context|indentheuristic|mnemonicprefix|noprefix
        |submodule|ignoresubmodules|wserrorhighlight|wordregex|relative|.+\.(xfuncname|wordregex|binary))
    |format\.(pretty|signoff|subjectprefix|numbered|thread)|gc\.(auto|autodetach|autopacklimit|.*expire.*)
    |maintenance\.(auto|strategy)|receive\.denycurrentbranch|transfer\.fsckobjects|https?\.(postbuffer|version)""",
    re.VERBOSE,
)
# These are harmless with some values alone.
_HARMLESS_VALUES = {
    r"alias\.[\w-]+": r"[a-z][a-z-]*( --[a-z-]+)*",
    r"submodule\..+\.update": "checkout|merge|rebase|none",
}
_NAMES_A_PROGRAM = re.compile(
    r"core\.(fsmonitor|hookspath|editor|pager|askpass|gitproxy)|pager\..*|alias\..*|sequence\.editor|diff\.external"
    r"|.*(command|cmd|program|helper|hook|driver|textconv|uploadpack|receivepack)|filter\..+\.(clean|smudge|process)"
)


def names_a_program(key: str) -> bool:
    """Returns whether we know that it does. Of most keys that are not harmless, we only do not know."""
    return bool(_NAMES_A_PROGRAM.fullmatch(key))


def is_harmless(key: str, value: str, is_in_project: Callable[[str], bool]) -> bool:
    if key == "core.worktree":  # Each submodule has one. git writes its files wherever this leads.
        return is_in_project(value)
    for keys, values in _HARMLESS_VALUES.items():
        if re.fullmatch(keys, key):
            return bool(re.fullmatch(values, value))
    # An address such as `ext::sh` names a program, and one that starts with a hyphen is an option.
    is_an_argument = key.endswith(("url", "remote", "options", "head", "octopus"))
    if is_an_argument and re.match(r"\w+::|-", value):
        return False
    return bool(_HARMLESS.fullmatch(key))


def values_in(git: UsersGit, text: bytes) -> Values | None:
    """Returns None if git cannot read the text."""
    with _as_a_file(text) as file:
        pairs = git.settings(file.parent, "--file", str(file))
    if pairs is None:
        return None
    found: Values = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


def with_values(git: UsersGit, text: bytes, wanted: Mapping[str, Sequence[str]]) -> bytes:
    """Returns the text with these keys set. All its other lines stay as they are."""
    with _as_a_file(text) as file:
        for key, values in wanted.items():
            git.ask(file.parent, "config", "--file", str(file), "--unset-all", "--", key)
            for value in values:
                git.ask(file.parent, "config", "--file", str(file), "--add", "--", key, value)
        changed = file.read_bytes()
    found = values_in(git, changed)
    if found is None or any(found.get(key, []) != list(values) for key, values in wanted.items()):
        raise OSError(f"git could not set {', '.join(wanted)}")
    return changed


def with_kept_keys(git: UsersGit, text: bytes, kept: bytes) -> bytes:
    return with_values(git, text, json.loads(kept))


@contextlib.contextmanager
def _as_a_file(text: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folders.state()) as folder:
        file = Path(folder, "config")
        file.write_bytes(text)
        yield file
