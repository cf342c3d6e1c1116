"""A folder's digest, and the program of a process that only takes digests.

This module imports little, so that such a process is small and starts at once.
"""

import json
import os
import sys
import zlib

from dsh_acp_commands.disk.listing import Lister, stamp_of


def digest_of(listing: dict[str, os.stat_result]) -> int:
    """Changes when a name comes or goes, or the facts of one change."""
    return hash((zlib.crc32(os.fsencode("/".join(listing))), *map(stamp_of, listing.values())))


def serve() -> None:
    """Answers each line of folders with a line of their digests, until its input ends."""
    lister = Lister()
    for line in sys.stdin.buffer:
        print(json.dumps([_digest_of_plain(lister, folder) for folder in json.loads(line)]), flush=True)


def _digest_of_plain(lister: Lister, folder: str) -> int | None:
    """None for a folder that has a say in what is ignored. The scan must see that one for itself."""
    try:
        listing = lister.listing(folder)
    except (OSError, ValueError):
        return None
    return None if ".gitignore" in listing or ".git" in listing else digest_of(listing)
