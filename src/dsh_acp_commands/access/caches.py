"""Package caches of the sandbox's own, one set for each project.

A command that could write the user's caches could plant code there that later runs outside the sandbox.
"""

import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

from dsh_acp_commands.disk import folders

MAX_PROJECT_BYTES = 5 * 1024**3
MAX_TOTAL_BYTES = 15 * 1024**3
MAX_AGE_DAYS = 30
_TRIM_SECONDS = 3600

# Each names only a cache. One such as CARGO_HOME or XDG_CACHE_HOME also leads to settings, programs or large downloads.
VARIABLES = {
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "PIP_CACHE_DIR": "pip",
    "PIP_TOOLS_CACHE_DIR": "pip-tools",
    "PIPENV_CACHE_DIR": "pipenv",
    "PDM_CACHE_DIR": "pdm",
    "HATCH_CACHE_DIR": "hatch",
    "BLACK_CACHE_DIR": "black",
    "PYLINTHOME": "pylint",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "npm_package_config_node_gyp_devdir": "node-gyp",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "GOCACHE": "go-build",
    "GOLANGCI_LINT_CACHE": "golangci-lint",
    "STATICCHECK_CACHE": "staticcheck",
    "COMPOSER_CACHE_DIR": "composer",
    "NUGET_HTTP_CACHE_PATH": "nuget",
    "CCACHE_DIR": "ccache",
    "ZIG_GLOBAL_CACHE_DIR": "zig",
}


def prepare(project: str) -> Path | None:
    """The project's folder of caches, or None where it cannot be made."""
    folder = folders.cache() / "sandbox" / folders.project_key(project)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.utime(folder)
    except OSError:
        return None
    return folder.resolve()


def environment(folder: Path, more: Mapping[str, str]) -> dict[str, str]:
    """A variable that the user has set is theirs."""
    # uv would otherwise warn at each run that it cannot link across the sandbox's mounts.
    ours = {name: str(folder / tool) for name, tool in VARIABLES.items()} | {"UV_LINK_MODE": "copy"}
    theirs = {name.upper() for name in os.environ}
    return {name: value for name, value in ours.items() if name.upper() not in theirs} | dict(more)


def trim() -> None:
    """At most once an hour, whichever window asks.

    The largest tool's cache goes first, and the project used longest ago.
    """
    from dsh_acp_commands.disk.trees import remove, size_of  # Not for start-up to import.

    root = folders.cache() / "sandbox"
    with contextlib.suppress(OSError):
        if (stamp := root / "trimmed").exists() and time.time() - stamp.stat().st_mtime < _TRIM_SECONDS:
            return
        stamp.touch()
        total = 0
        for project in sorted(filter(Path.is_dir, root.iterdir()), key=os.path.getmtime, reverse=True):
            has_expired = time.time() - project.stat().st_mtime > MAX_AGE_DAYS * 86400
            sizes = {tool: size_of(tool) for tool in project.iterdir()}
            while sum(sizes.values()) > MAX_PROJECT_BYTES:
                remove(largest := max(sizes, key=sizes.__getitem__))
                del sizes[largest]
            total += sum(sizes.values())
            if has_expired or total > MAX_TOTAL_BYTES:
                remove(project)
