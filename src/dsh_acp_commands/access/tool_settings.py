"""What Go and Yarn need in the sandbox beyond a folder for their cache. Blocking."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_acp_commands.disk.programs import trusted_path


class ToolSettings(NamedTuple):
    environment: dict[str, str]
    writable: list[str]


def for_project(project: Path, cache: Path, opened: Sequence[str]) -> ToolSettings:
    go = _for_go(project, cache, opened)
    of_yarn = {name: value for name, value in _for_yarn(project, cache).items() if name not in os.environ}
    return go._replace(environment=go.environment | of_yarn)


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
    already_fetched = (modules / "cache" / "download").as_uri()
    return ToolSettings(
        {"GOMODCACHE": str(cache / "go-modules"), "GOPROXY": f"{already_fetched},{go['GOPROXY']}"}, writable
    )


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
