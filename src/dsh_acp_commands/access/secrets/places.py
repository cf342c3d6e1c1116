"""Where keys and credentials usually lie."""

import contextlib
import os
import re
import sys
from pathlib import Path

from dsh_acp_commands.disk import folders

_IN_HOME = (
    ".aws/credentials .aws/sso/cache .azure/msal_token_cache.json .azure/accessTokens.json .netrc _netrc .pgpass "
    ".my.cnf .git-credentials .npmrc .yarnrc.yml .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml "
    ".docker/config.json .kube/config .vault-token .terraform.d/credentials.tfrc.json .cache/huggingface/token "
    ".claude/.credentials.json .codex/auth.json .local/share/opencode/auth.json "
    ".m2/settings.xml .m2/settings-security.xml .pip/pip.conf .pg_service.conf"
)
_IN_CONFIG = (
    "gh/hosts.yml hub git/credentials gcloud/application_default_credentials.json gcloud/legacy_credentials "
    "glab-cli/config.yml rclone/rclone.conf pip/pip.conf pypoetry/auth.toml"
)
_SSH_NEEDS = re.compile(r"config|known_hosts.*|authorized_keys.*|.*\.pub")


def credential_files() -> list[Path]:
    """Those that commands need, and so can read. Some are folders, and most do not exist."""
    home = Path.home()
    configs = [folders.named_by("XDG_CONFIG_HOME", ".config")]
    found = [
        *(home / name for name in _IN_HOME.split()),
        *(each / name for each in configs for name in _IN_CONFIG.split()),
    ]
    found += [Path(os.environ[name]) for name in ("PGPASSFILE", "PIP_CONFIG_FILE") if os.environ.get(name)]
    found += [folders.named_by("GRADLE_USER_HOME", ".gradle") / "gradle.properties"]
    if sys.platform == "darwin":
        found += [home / "Library/Application Support/pip/pip.conf"]
    if sys.platform == "win32":
        roaming = folders.named_by("APPDATA", "AppData/Roaming")
        found += [roaming / "GitHub CLI/hosts.yml", roaming / "gcloud/application_default_credentials.json"]
        found += [roaming / "postgresql/pgpass.conf", roaming / "pip/pip.ini", home / "pip/pip.ini"]
    return found


def stored_keys() -> list[Path]:
    return [folders.dsh_home() / ".credentials.yaml", folders.dsh_home() / ".env"]


def private_keys() -> list[Path]:
    try:
        with os.scandir(Path.home() / ".ssh") as entries:
            paths = [Path(each) for each in entries if not _SSH_NEEDS.fullmatch(each.name)]
    except OSError:
        return []
    candidates = [inner for path in paths for inner in (path.iterdir() if path.is_dir() else [path])]
    return [path for path in candidates if _is_private_key(path)]


def closed_folders() -> list[Path]:
    """Their content is not read for values. The snapshots hold copies of ignored files."""
    return [folders.snapshots(), folders.git_guard(), Path.home() / ".gnupg" / "private-keys-v1.d"]


def _is_private_key(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file() and path.suffix != ".pub":
            with path.open("rb") as file:
                return (
                    path.name.startswith("id_") or re.search(b"PRIVATE KEY|PuTTY-User-Key", file.read(200)) is not None
                )
    return False
