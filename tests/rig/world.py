"""A throwaway home, workspace and model. Every endpoint that dsh knows points at loopback."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zlib
from pathlib import Path

from deepseek_harness_runtime import bundled_runtime_path

from dsh_acp_commands.disk.folders import project_key

from rig.client import EDITOR, Client
from rig.model import Model
from rig.platforms import UNCONFINED, WINDOWS, WINE
from rig.rules import check_transcript

CHECKOUT = Path(__file__).parents[2]
OURS = [str(Path(sysconfig.get_path("scripts"), "dsh-acp-commands" + (".exe" if sys.platform == "win32" else "")))]
KEY = "scripted-key"
# Loading these is over a third of what a launch costs. Most tests run on `client`, which has them all.
_SELDOM_USED = {
    "providers": ["llm-pi-ai"],
    "telemetry": ["otel", "session-telemetry-otel"],
    "programs": ["ptc-runtime", "workflow-ptc", "tool-workflow"],
    "web": ["web", "web-search-deepseek", "web-deepseek-api", "web-fetch-http", "tool-web"],
    "remote control": ["typert", "typert-loader", "typert-gateway", "remote-access"],
    "management": ["config-editor", "settings", "plugin-manager", "session-query-sqlite"],
}
EVERYTHING = tuple(_SELDOM_USED)


def stock():
    return [str(bundled_runtime_path()), "--profile", "acp"]


def altered(module, **constants):
    """Our program, with other values for these constants of a module."""
    code = f"""import dsh_acp_commands.{module} as module
from dsh_acp_commands.cli.main import main
assert vars(module).keys() >= set({list(constants)})
vars(module).update({constants})
raise SystemExit(main())"""
    return [sys.executable, "-c", code]


def impatient(**seconds):
    return altered("deadlines", **seconds)


class World:
    refuses_bubblewrap = False

    @classmethod
    def can_hide_files(cls):
        return not WINDOWS and not cls.refuses_bubblewrap

    def __init__(self, *, needs=(), shares_compiled_code=True):
        """Of the parts in `_SELDOM_USED`, dsh starts with those in `needs` alone."""
        self.model, self.clients, self._lent, self._numbers = Model(), [], {}, itertools.count()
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
        self.needs = needs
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
        if self.refuses_bubblewrap:
            self.refuse_bubblewrap()

    def refuse_bubblewrap(self):
        """As Ubuntu 24.04 does."""
        (folder := self.root / "refusing").mkdir(exist_ok=True)
        (folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
        (folder / "bwrap").chmod(0o755)
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env['PATH']}"

    def checked(self):
        """The body of a fixture. At its end, every transcript of ours must have kept the protocol's rules."""
        with self:
            yield self
        for client in self.clients:
            if "--profile" not in client.process.args:
                check_transcript(client)

    def spawn(self, *arguments, argv=OURS, work=None, env=None, needs=()):
        """In `env`, None unsets a variable."""
        variables = {name: value for name, value in (self.env | (env or {})).items() if value is not None}
        self.clients.append(Client([*argv, *self.trimming(needs), *arguments], variables, work or self.work))
        return self.clients[-1]

    def trimming(self, needs=()):
        rows = [row for part, rows in _SELDOM_USED.items() if part not in (*self.needs, *needs) for row in rows]
        return self.patch_flags(*({"id": row, "disabled": True} for row in rows)) if rows else ()

    def new_project(self):
        (folder := self.work / str(next(self._numbers))).mkdir()
        self.as_if_told_of_permissions(folder)
        return folder

    def as_if_told_of_permissions(self, folder):
        """Or on Windows a note would come before each project's first command."""
        if WINDOWS:
            (told := self.home / "dsh-acp-commands" / "told-of-permissions").mkdir(parents=True, exist_ok=True)
            (told / project_key(str(folder))).touch()

    def connect(self, *arguments, capabilities=EDITOR, name=None, version="1", **how):
        more = {"clientInfo": {"name": name, "version": version}} if name else {}
        return self.spawn(*arguments, **how).initialize(capabilities, **more)

    def lend(self, work, *arguments, lasting=None, **how):
        """An editor with a `lasting` name outlives `end_loans`."""
        key = lasting or (arguments, repr(how))
        if key not in self._lent:
            self._lent[key] = self.connect(*arguments, **how)
        self._lent[key].cwd, self._lent[key].answers = work, {}
        return self._lent[key]

    def end_loans(self):
        for key in [key for key in self._lent if isinstance(key, tuple)]:
            self._lent.pop(key).close()

    def open(self, *arguments, **how):
        return self.connect(*arguments, **how).new()

    def run(self, *arguments, stdin="", argv=OURS):
        if argv is OURS and "install" not in arguments:
            arguments = (*self.trimming(), *arguments)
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

    def plugin(self, *sources):
        """Mounts dsh plugins as a user does."""
        self.patch(self._plugin_row(*sources))

    def patch_flags(self, *rows):
        """For one editor alone."""
        path = self.root / f"{zlib.crc32(repr(rows).encode())}.yml"
        if not path.exists():  # A dsh that starts may be reading it.
            path.write_text(json.dumps(rows), encoding="utf-8")
        return "--patch", str(path)

    def plugin_flags(self, *sources):
        return self.patch_flags(self._plugin_row(*sources))

    def _plugin_row(self, *sources):
        paths = [self.root / f"plugin-{zlib.crc32(source.encode())}.mjs" for source in sources]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source, encoding="utf-8")
        return {"insert": [{"id": path.stem, "name": str(path)} for path in paths]}

    def program(self, name, source):
        """Makes Python source a program. On Windows that is a .cmd file, as npm makes them."""
        (script := self.root / f"{name}.py").write_text(source, encoding="utf-8")
        path, line = self.root / (name + ".cmd" * WINDOWS), f'"{sys.executable}" -S "{script}"'
        path.write_text(f"@{line} %*\n" if WINDOWS else f'#!/bin/sh\nexec {line} "$@"\n')
        path.chmod(0o755)
        return str(path)

    def gated_dsh(self):
        """The flags for a dsh that starts only while `self.gate` exists, and fails if that is not empty."""
        self.gate = self.root / "gate"
        self.gate.touch()
        source = f"""import os, subprocess, sys, time
gate, dsh = {str(self.gate)!r}, [{str(bundled_runtime_path())!r}, *sys.argv[1:]]
while not os.path.exists(gate):
    time.sleep(0.02)
sys.exit(open(gate).read() or (subprocess.call(dsh) if os.name == "nt" else os.execv(dsh[0], dsh)))"""
        return "--dsh", self.program("gated-dsh", source)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)
