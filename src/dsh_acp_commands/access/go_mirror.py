"""Offers the sandbox the Go modules that the user has already fetched. Blocking.

Their cache is a valid proxy, but Go would take its lists of versions for all that exist. So the sandbox gets a mirror
of links that leaves those lists out.
"""

import contextlib
import os
import time
from pathlib import Path

from dsh_acp_commands.disk import folders

_FRESH_SECONDS = 30
_SERVED = (".info", ".mod", ".zip")

_updated_at: dict[Path, float] = {}


def mirror_of(downloads: Path) -> Path:
    mirror = folders.cache() / "go-fetched" / folders.project_key(downloads)
    if time.monotonic() > _updated_at.get(mirror, float("-inf")) + _FRESH_SECONDS:
        for folder, subfolders, _ in os.walk(downloads):
            if "@v" in subfolders:
                subfolders.remove("@v")
                with contextlib.suppress(OSError):
                    _update(Path(folder, "@v"), mirror / Path(folder).relative_to(downloads) / "@v")
        _updated_at[mirror] = time.monotonic()
    return mirror


def _update(versions: Path, links: Path) -> None:
    if links.exists() and links.stat().st_mtime_ns > versions.stat().st_mtime_ns:
        return
    links.mkdir(parents=True, exist_ok=True)
    for file in versions.iterdir():
        if file.suffix in _SERVED and not os.path.lexists(links / file.name):
            (links / file.name).symlink_to(file)
    os.utime(links)
