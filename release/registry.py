"""Writes the ACP registry's entry for the archives in a folder, into that folder.

usage: python release/registry.py REPOSITORY_URL TAG FOLDER
"""

import hashlib
import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent


def entry(repository: str, tag: str, folder: Path) -> dict[str, object]:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    name, source = project["name"], (HERE.parent / "src/dsh_acp_commands/__init__.py").read_text(encoding="utf-8")
    (version,) = re.findall(r'__version__ = "(.*)"', source)
    if tag != f"v{version}":
        sys.exit(f"The tag {tag} is not the program's version. Tag v{version}, or change __version__.")
    archives = [re.fullmatch(rf"{name}-(\w+-\w+)\.(tar\.gz|zip)", path.name) for path in sorted(folder.iterdir())]
    binaries = {
        found[1]: {
            "archive": f"{repository}/releases/download/{tag}/{found[0]}",
            "sha256": hashlib.sha256((folder / found[0]).read_bytes()).hexdigest(),
            "cmd": f"./{name}/{name}" + (".exe" if found[1].startswith("windows") else ""),
        }
        for found in filter(None, archives)
    }
    if not binaries:
        sys.exit(f"{folder} holds no archive. Build one with `python scripts/dev.py package`.")
    return {
        "id": name,
        "name": "DeepSeek Harness with commands (unofficial)",
        "version": version,
        "description": f"Unofficial: {project['description']}",
        "repository": repository,
        "license": project["license"],
        "license_url": f"{repository}/blob/{tag}/LICENSE",
        "distribution": {"binary": binaries},
    }


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    repository, tag, folder = sys.argv[1].rstrip("/"), sys.argv[2], Path(sys.argv[3])
    (folder / "agent.json").write_text(json.dumps(entry(repository, tag, folder), indent=2) + "\n", encoding="utf-8")
    shutil.copy(HERE / "icon.svg", folder)


if __name__ == "__main__":
    main()
