"""Which folders the user may open to the sandbox."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from dsh_acp_commands.disk import folders
from dsh_acp_commands.dsh.launch import DshUnavailable, Launch, locate


def guarded(launch: Launch) -> list[Path]:
    """Whoever can write one of these can change our rules, dsh's settings and keys, or the code that enforces them."""
    home, config = Path.home(), folders.named_by("XDG_CONFIG_HOME", ".config")
    own = [
        folders.state(),
        folders.cache(),
        folders.dsh_home(),
        Path(sys.executable),
        Path(sys.prefix),
        Path(sys.base_prefix),
        Path(__file__).parents[1],
    ]
    linked = [
        *folders.dsh_home().glob("*"),
        *folders.dsh_home().glob("profiles/*/*"),
        *folders.state().glob("access/*"),
    ]
    editors = [
        config / "zed",
        home / ".jetbrains",
        *([folders.named_by("APPDATA", "AppData/Roaming") / "Zed"] if os.name == "nt" else []),
    ]
    of_dsh = [home / ".agents", folders.named_by("PKG_NATIVE_CACHE_PATH", ".cache/pkg"), *map(Path, launch.patches)]
    try:
        program = [Path(locate(launch.executable))]
    except DshUnavailable:
        program = []
    return list(
        dict.fromkeys(path.resolve() for path in [*own, *filter(Path.is_symlink, linked), *editors, *of_dsh, *program])
    )


def objection(folder: Path, guarded_paths: Iterable[Path]) -> str | None:
    """Why this real path cannot be opened."""
    if Path.home().resolve().is_relative_to(folder):
        return "it is, or holds, your home folder"
    if clash := next(
        (path for path in guarded_paths if path.is_relative_to(folder) or folder.is_relative_to(path)), None
    ):
        return f"the model could then change {clash}, and with it the rules, or dsh's settings and keys"
    return None
