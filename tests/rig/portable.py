"""Runs the simple POSIX command lines of the tests where there is no POSIX shell. As a script it takes one line."""

import codecs
import glob
import gzip
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path


def run(line, folder):
    line = re.sub(r"until \[ -e (\w+) \]; do sleep [\d.]+; done", r"await \1", line)
    for command in re.split(r"&&|;|\n", line):
        output = ""
        for stage in command.split("|"):
            words = shlex.split(stage, comments=True)
            sign, target = words[-2:] if words[-2:-1] in ([">"], [">>"]) else (None, None)
            output = _step(folder, output, *(words[:-2] if sign else words)) or ""
            if sign:
                with (folder / target).open("ab" if sign == ">>" else "wb") as file:
                    output = file.write(output.encode()) and ""
        sys.stdout.buffer.write(output.encode(errors="surrogateescape"))
        sys.stdout.flush()


def _step(folder, given, program, *arguments):
    flags = "".join(word[1:] for word in arguments if word.startswith("-"))
    names = [word for word in arguments if not word.startswith("-")]
    paths = [folder / each for name in names for each in (glob.glob(name, root_dir=folder) if "*" in name else [name])]  # noqa: PTH207
    match program:
        case "echo":
            return " ".join(arguments) + "\n"
        case "printf":
            return codecs.escape_decode(arguments[0])[0].decode(errors="surrogateescape")
        case "await":
            while not paths[0].exists():
                time.sleep(0.05)
        case "exit":
            sys.exit(int(names[0]))
        case "cat":
            return paths[0].read_text(encoding="utf-8")
        case "seq":
            return "".join(f"{number + 1}\n" for number in range(int(names[0])))
        case "sleep":
            time.sleep(float(names[0]))
        case "mv":
            paths[0].replace(paths[1])
        case "cp":
            shutil.copy2(*paths)
        case "ln":
            paths[1].unlink()
            paths[1].hardlink_to(paths[0])
        case "gzip":
            Path(f"{paths[0]}.gz").write_bytes(gzip.compress(paths[0].read_bytes(), 1))
            paths[0].unlink() if "k" not in flags else None
        case "split":
            data = paths[1].read_bytes()
            Path(f"{paths[2]}aa").write_bytes(data[: len(data) // 2])
            Path(f"{paths[2]}ab").write_bytes(data[len(data) // 2 :])
        case "tar":
            with tarfile.open(paths[1], "w" if "c" in names[0] else "r") as archive:
                wanted = (each for each in archive if not each.name.endswith(".log"))
                archive.add(paths[2], names[2]) if "c" in names[0] else archive.extractall(
                    paths[2], wanted, filter="tar"
                )
        case "mkdir" | "rm" | "tee" | "touch" | "true":
            for path in paths:
                _change(program, path, given, appends="a" in flags)
        case _:
            subprocess.run([program, *arguments], cwd=folder, check=True)
    return None


def _change(program, path, given, *, appends):
    if program == "mkdir":
        path.mkdir(parents=True)
    elif program == "rm":
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    else:
        with path.open("ab" if appends or program == "touch" else "wb") as file:
            file.write(given.encode())


if __name__ == "__main__":
    run(sys.argv[1], Path.cwd())
