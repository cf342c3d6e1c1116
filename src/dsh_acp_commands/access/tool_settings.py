"""What Go, Yarn and pnpm need in the sandbox beyond a folder for their cache. Blocking."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.access.go_mirror import mirror_of
from dsh_acp_commands.disk import folders
from dsh_acp_commands.disk.landmarks import BULK
from dsh_acp_commands.disk.programs import trusted_path


class ToolSettings(NamedTuple):
    environment: dict[str, str]
    writable: list[str]


def for_project(project: Path, cache: Path, opened: Sequence[str]) -> ToolSettings:
    go = _for_go(project, cache, opened)
    of_node = _for_yarn(project, cache) | _for_pnpm(project, opened)
    unset = {name: value for name, value in of_node.items() if name not in os.environ}
    return go._replace(environment=go.environment | unset)


def _for_pnpm(project: Path, opened: Sequence[str]) -> dict[str, str]:
    """pnpm cannot link across the sandbox's mounts, and would move the project to a store inside it."""
    if not opened:
        return {}
    data = Path.home() / "Library" if sys.platform == "darwin" else folders.named_by("XDG_DATA_HOME", ".local/share")
    store = Path(os.environ.get("PNPM_HOME") or data / "pnpm") / "store"
    with contextlib.suppress(OSError):
        facts = (project / "node_modules" / ".modules.yaml").read_text(encoding="utf-8", errors="replace")
        in_use = re.search(r"""storeDir"?: *["']?(/[^\n"']*)/v\d+""", facts)
        store = Path(in_use[1]) if in_use else store
    return {"pnpm_config_store_dir": str(store)} if any(map(store.resolve().is_relative_to, opened)) else {}


def _for_yarn(project: Path, cache: Path) -> dict[str, str]:
    settings = {}
    if not (Path.home() / ".cache" / "node" / "corepack").exists():
        settings["COREPACK_HOME"] = str(cache / "corepack")
    with contextlib.suppress(OSError):
        if (file := project / ".yarnrc.yml").is_file() and re.search(
            rb"nodeLinker:\W*(node-modules|pnpm)", file.read_bytes()
        ):
            return settings
    # Plug'n'Play writes the path of each package into the project, so the packages must not lie in our cache.
    return settings | {"YARN_ENABLE_GLOBAL_CACHE": "false"}


def _for_go(project: Path, cache: Path, opened: Sequence[str]) -> ToolSettings:
    if not (go := _go_settings(project)):
        return ToolSettings({}, [])
    # It holds one signed line for each checksum database, which Go verifies.
    checksums = Path(go["GOPATH"].partition(os.pathsep)[0], "pkg", "sumdb")
    with contextlib.suppress(OSError):
        checksums.mkdir(parents=True, exist_ok=True)
    modules, writable = Path(go["GOMODCACHE"]), [str(checksums.resolve())]
    # A private module comes through no proxy, so only the user's own cache can serve it without their keys.
    if go["GOPRIVATE"] or "GOMODCACHE" in os.environ or any(map(modules.resolve().is_relative_to, opened)):
        return ToolSettings({}, writable)
    settings = {"GOMODCACHE": str(cache / "go-modules")}
    if _has_go(project):
        settings["GOPROXY"] = f"{mirror_of(modules / 'cache' / 'download').as_uri()},{go['GOPROXY']}"
    return ToolSettings(settings, writable)


def _has_go(project: Path) -> bool:
    with contextlib.suppress(OSError):
        below = [each for each in project.iterdir() if each.name not in BULK and each.is_dir()]
        is_near = any(os.path.lexists(each / "go.mod") for each in [project, *project.parents, *below])
        return is_near or any(any(each.glob("*/go.mod")) for each in below)
    return False


@functools.cache
def _go_settings(project: Path) -> dict[str, str]:
    if not (program := shutil.which("go", path=trusted_path([project]))):
        return {}
    with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
        argv, env = (
            [program, "env", "-json", "GOPATH", "GOMODCACHE", "GOPROXY", "GOPRIVATE"],
            os.environ | {"GOTOOLCHAIN": "local"},
        )
        said = subprocess.run(
            argv, cwd="/", env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
        found: dict[str, str] = json.loads(said.stdout)
        return found if found["GOPATH"] and found["GOMODCACHE"] else {}
    return {}
