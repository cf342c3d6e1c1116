"""What a container would get beyond the project. Its daemon runs outside the sandbox. Blocking."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_acp_commands.access.sending.addresses import UNKNOWN
from dsh_acp_commands.disk.paths import real

_ENGINES = ("docker", "podman", "nerdctl", "docker-compose", "podman-compose")
_TAKES_NO_VALUE = re.compile(
    r"-[ditPq]+|--(rm|detach|interactive|tty|init|privileged|read-only|quiet|publish-all|no-\w+)"
)
_PRIVILEGE = re.compile(
    r"--privileged(=true)?|--(cap-add|device|volumes-from)=.*|--(pid|ipc|userns|uts|cgroupns)=host"
    r"|--security-opt=.*(unconfined|disable)"
)
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_COMPOSE_MOUNT = re.compile(r"""(?m)^\s*(?:-\s*["']?([~./$][^:\s"']*):|(?:- )?source:\s*["']?([~./$][^\s"']*))""")
_COMPOSE_PRIVILEGE = re.compile(
    r"""(?m)^\s*(privileged(?=:\s*true)|cap_add(?=:)|devices(?=:\s+-\s*\W?/)|pid(?=:\s*\W?host))"""
)
_MOST_BYTES = 256 * 1024


def grants_in(command: list[str], folder: Path, project: Sequence[str]) -> list[str]:
    """Returns each mount outside the project, and each privilege."""
    verb = next((at for at, word in enumerate(command) if word in ("run", "create", "exec", "up")), None)
    if command[0] not in _ENGINES or verb is None:
        return []
    options = list(_options_before_the_image(command[verb + 1 :]))
    found = [each for each in options if _PRIVILEGE.fullmatch(each)]
    mounts = [(folder, source) for source in map(_source_of, options) if source]
    if "compose" in "".join(command[:verb]) and command[verb] != "exec":
        for file, text in _compose_files(command[:verb], folder):
            found += _COMPOSE_PRIVILEGE.findall(text)
            mounts += [(file.parent, "".join(each)) for each in _COMPOSE_MOUNT.findall(text)]
    return found + [place for base, source in mounts for place in _if_outside(source, base, project)]


def _options_before_the_image(arguments: list[str]) -> Iterator[str]:
    """Gives each as `NAME=VALUE`."""
    words = iter(arguments)
    for word in words:
        if not word.startswith("-"):
            return
        if attached := re.fullmatch(r"-[dit]*v=?(.*)", word):
            yield f"-v={attached[1] or next(words, '')}"
        else:
            yield word if "=" in word or _TAKES_NO_VALUE.fullmatch(word) else f"{word}={next(words, '')}"


def _source_of(option: str) -> str | None:
    """A volume's name is no path, and a path with no colon is one inside the container."""
    found = re.match(r"(?:-v|--volume)=((?:[A-Za-z]:[\\/]|[~./\\$\ue001])[^:]*):", option)
    found = found or re.match(r"--mount=(?:.*,)?(?:source|src)=((?:[A-Za-z]:|[~./\\$\ue001])[^,]*)", option)
    return found[1] if found else None


def _if_outside(source: str, base: Path, project: Sequence[str]) -> list[str]:
    spelled = re.sub(r"^\$\{?HOME\}?", "~", re.sub(r"(?i)^\$\{?PWD\}?", ".", source))
    if re.search(r"[$\ue001]", spelled):
        return [UNKNOWN]
    path = Path(real(base / os.path.expanduser(spelled)))  # noqa: PTH111
    return [] if any(map(path.is_relative_to, project)) else [str(path)]


def _compose_files(before_the_verb: list[str], folder: Path) -> Iterator[tuple[Path, str]]:
    named = re.findall(r"(?:^|\0)(?:-f\0|--file[\0=])([^\0]+)", "\0".join(before_the_verb))
    usual = [*_COMPOSE_FILES, *(name.replace(".y", ".override.y") for name in _COMPOSE_FILES)]
    for file in (folder / name for name in named or usual):
        with contextlib.suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MOST_BYTES:
                yield file, file.read_text(encoding="utf-8", errors="replace")
