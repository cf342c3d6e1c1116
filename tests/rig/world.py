"""A throwaway home, workspace and model. Every endpoint that dsh knows points at loopback."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from deepseek_harness_runtime import bundled_runtime_path

from dsh_acp_commands.disk.folders import project_key

from rig.client import EDITOR, Client
from rig.model import Model
from rig.platforms import UNCONFINED, WINDOWS, WINE

CHECKOUT = Path(__file__).parents[2]
OURS = [str(Path(sysconfig.get_path("scripts"), "dsh-acp-commands" + (".exe" if sys.platform == "win32" else "")))]
KEY = "scripted-key"


def stock():
    return [str(bundled_runtime_path()), "--profile", "acp"]


def impatient(**seconds):
    """Our program, with these of its deadlines shortened."""
    code = f"""from dsh_acp_commands import deadlines
from dsh_acp_commands.cli.main import main
assert vars(deadlines).keys() >= {set(seconds)}
vars(deadlines).update({seconds})
raise SystemExit(main())"""
    return [sys.executable, "-c", code]


class World:
    def __init__(self, *, shares_compiled_code=True):
        self.model, self.clients, self._lent = Model(), [], {}
        # Not under the temp folder, where dsh's sandbox lets every thread write.
        parent = Path.home() / ".cache" / "dsh-acp-commands-tests"
        parent.mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(dir=parent)).resolve()
        self.work, self.home = self.root / "work 项目", self.root / "home"
        self.dsh_home = self.home / ".dsh"
        self.work.mkdir()
        self.dsh_home.mkdir(parents=True)
        self.as_if_told_of_permissions(self.work)
        if shares_compiled_code and not WINDOWS:
            (parent / "compiled").mkdir(exist_ok=True)
            (self.dsh_home / "cache" / "dsh-acp-commands").mkdir(parents=True)
            (self.dsh_home / "cache" / "dsh-acp-commands" / "compiled").symlink_to(parent / "compiled")
        if WINE:
            config = {"runnerCommand": UNCONFINED, "runnerFailureSignatures": ["no runner"]}
            self.patch({"id": "sandbox", "config": config}, profile="acp")
        foreign = ("DSH_", "DEEPSEEK_", "XDG_", "FLATPAK_", "NODE_")
        inherited = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(foreign) and not k.lower().endswith(("_proxy", "_api_key"))
        }
        self.env = inherited | {
            **dict.fromkeys(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"], str(self.home)),
            **dict.fromkeys(
                ["DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL", "DEEPSEEK_WEB_API_BASE_URL"], self.model.url
            ),
            "DSH_HOME": str(self.dsh_home),
            "DEEPSEEK_API_KEY": KEY,
            "DSH_TELEMETRY_MODE": "DISABLED",
            "DSH_TELEMETRY_OTLP_URL": f"{self.model.url}/telemetry",
            "PKG_NATIVE_CACHE_PATH": str(parent / "native"),
        }

    def spawn(self, *arguments, argv=OURS):
        self.clients.append(Client([*argv, *arguments], self.env, self.work))
        return self.clients[-1]

    def as_if_told_of_permissions(self, folder):
        """Or on Windows a note would come before each project's first command."""
        if WINDOWS:
            (told := self.home / "dsh-acp-commands" / "told-of-permissions").mkdir(parents=True, exist_ok=True)
            (told / project_key(str(folder))).touch()

    def connect(self, *arguments, argv=OURS, capabilities=EDITOR):
        return self.spawn(*arguments, argv=argv).initialize(capabilities)

    def lend(self, work, *arguments, argv=OURS, capabilities=EDITOR, **more):
        """An editor that is started once for all the tests that ask for the same one."""
        key = repr((arguments, argv, capabilities, more))
        if key not in self._lent:
            self._lent[key] = self.spawn(*arguments, argv=argv).initialize(capabilities, **more)
        self._lent[key].cwd, self._lent[key].answers = work, {}
        return self._lent[key]

    def open(self, *arguments, **how):
        return self.connect(*arguments, **how).new()

    def run(self, *arguments, stdin="", argv=OURS):
        where = {"env": self.env | {"PYTHONIOENCODING": "utf-8"}, "cwd": self.work, "timeout": 600}
        return subprocess.run(
            [*argv, *map(str, arguments)], input=stdin, capture_output=True, encoding="utf-8", **where
        )

    def patch_file(self, profile=None):
        folder = self.dsh_home / "profiles" / profile if profile else self.dsh_home
        folder.mkdir(parents=True, exist_ok=True)
        return folder / "cordis.patch.yml"

    def patch(self, *rows, profile=None):
        self.patch_file(profile).write_text(json.dumps(rows), encoding="utf-8")

    def plugin(self, source):
        """Mount a dsh plugin as a user does."""
        path = self.root / "user-plugin.mjs"
        path.write_text(source, encoding="utf-8")
        self.patch({"insert": [{"id": "user-plugin", "name": str(path)}]})

    def gated_dsh(self):
        """The flags for a dsh that starts only while `self.gate` exists, and fails if that is not empty."""
        script, self.gate = self.root / "gated-dsh", self.root / "gate"
        script.write_text(
            f'#!/bin/sh\nuntil [ -e "{self.gate}" ]; do sleep 0.02; done\n'
            f'[ -s "{self.gate}" ] && cat "{self.gate}" >&2 && exit 7\nexec "{bundled_runtime_path()}" "$@"\n'
        )
        script.chmod(0o755)
        self.gate.touch()
        return "--dsh", str(script)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)
