"""Builds an archive in dist, with Python and dsh inside, for the platform that it runs on."""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import deepseek_harness_runtime

import dsh_acp_commands

NAME = "dsh-acp-commands"
HERE = Path(__file__).resolve().parent
_LEFT_OUT = ("hypothesis", "mypy", "pytest", "setuptools", "tkinter", "PyInstaller")


def platform_name() -> str:
    """As the ACP registry spells it."""
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(platform.machine().lower(), platform.machine())
    return f"{platform.system().lower()}-{machine}"


def freeze(scratch: Path) -> Path:
    source = Path(dsh_acp_commands.__file__).parent
    options = [
        *("--name", NAME, "--onedir", "--noupx", "--log-level", "WARN", "--paths", str(source.parent)),
        *("--distpath", str(scratch), "--workpath", str(scratch / "work"), "--specpath", str(scratch / "work")),
        *("--collect-submodules", "dsh_acp_commands", "--collect-data", "dsh_acp_commands"),
        # The metadata holds each library's licence.
        *("--recursive-copy-metadata", NAME),
        *(word for name in _LEFT_OUT for word in ("--exclude-module", name)),
        # Editors and dsh spell paths in UTF-8 whatever the locale.
        *([] if sys.platform == "win32" else ["--python-option", "X utf8=1"]),
    ]
    subprocess.run([sys.executable, "-m", "PyInstaller", *options, str(HERE / "launcher.py")], check=True)
    return scratch / NAME


def complete(folder: Path) -> None:
    inside = folder / "_internal"
    # PyInstaller would rewrite dsh's executable, which carries its own files after its end.
    runtime, unneeded = Path(deepseek_harness_runtime.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(runtime, inside / runtime.name, ignore=unneeded, dirs_exist_ok=True)
    shutil.copy(HERE.parent / "LICENSE", folder)
    # These name folders of the machine that built it.
    for record in [*inside.glob("*.dist-info/direct_url.json"), *inside.glob("*.dist-info/RECORD")]:
        record.unlink()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        complete(freeze(Path(scratch)))
        base, kind = HERE.parent / "dist" / f"{NAME}-{platform_name()}", "zip" if sys.platform == "win32" else "gztar"
        archive = Path(shutil.make_archive(str(base), kind, scratch, NAME))
    print(f"{archive} ({archive.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
