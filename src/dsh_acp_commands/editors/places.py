"""Where each editor keeps its settings, and where we keep our install records."""

import os
import sys
from pathlib import Path

EDITORS = ("zed", "jetbrains")


def _folder(variable: str, under_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / under_home)


def settings_of(editor: str) -> Path:
    if editor == "jetbrains":
        return Path.home() / ".jetbrains" / "acp.json"
    if sys.platform == "win32":
        return _folder("APPDATA", "AppData/Roaming") / "Zed" / "settings.json"
    elif sys.platform == "darwin":
        return Path.home() / ".config" / "zed" / "settings.json"
    else:
        config = os.environ.get("FLATPAK_XDG_CONFIG_HOME") or _folder("XDG_CONFIG_HOME", ".config")
        return Path(config) / "zed" / "settings.json"


def records_folder() -> Path:
    if sys.platform == "win32":
        return _folder("LOCALAPPDATA", "AppData/Local") / "dsh-acp-commands" / "installs"
    else:
        return _folder("XDG_STATE_HOME", ".local/state") / "dsh-acp-commands" / "installs"
