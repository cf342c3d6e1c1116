"""Where each editor keeps its settings, and where we keep our install records."""

import os
import sys
from pathlib import Path

from dsh_acp_commands.disk import folders

EDITORS = ("zed", "jetbrains")


def settings_of(editor: str) -> Path:
    if editor == "jetbrains":
        return Path.home() / ".jetbrains" / "acp.json"
    if sys.platform == "win32":
        return folders.named_by("APPDATA", "AppData/Roaming") / "Zed" / "settings.json"
    elif sys.platform == "darwin":
        return Path.home() / ".config" / "zed" / "settings.json"
    else:
        config = os.environ.get("FLATPAK_XDG_CONFIG_HOME") or folders.named_by("XDG_CONFIG_HOME", ".config")
        return Path(config) / "zed" / "settings.json"


def records_folder() -> Path:
    return folders.state() / "installs"
