"""An editor's buffers, as Zed keeps them: LF text that is saved at each write, with the file's own ending."""

from pathlib import Path

from rig.client import EDITOR

WITH_FILES = EDITOR | {"fs": {"readTextFile": True, "writeTextFile": True}}


class Buffers:
    def __init__(self, client):
        self.held, self.read, self.written = {}, [], []
        """`held` is text that the editor shows whatever the disk has."""
        self.on_save = str
        client.answers |= {"fs/read_text_file": self._read, "fs/write_text_file": self._write}

    def _read(self, params):
        path = Path(params["path"])
        self.read.append(path)
        stored = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        return {"content": self.held.get(path, stored)}

    def _write(self, params):
        path = Path(params["path"])
        ending = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.on_save(params["content"]), encoding="utf-8", newline=ending)
        self.held.pop(path, None)
        self.written.append(path)
        return {}
