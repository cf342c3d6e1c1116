"""Runs a command under Landlock, for a Linux on which bubblewrap is missing or refused.

usage: landlock.py --probe | [--ro PATH | --rw PATH]... -- COMMAND...

dsh fixes that command line, and takes exit status 125 with a line that starts `landlock-run: ` for our own failure.
This file runs as a script before every command, so it imports little, and nothing of the project.

The command gets a process of its own. We stay behind as the parent of all its orphans, and end them when it ends, as
bubblewrap's namespace would.
"""

import contextlib
import ctypes
import os
import signal
import struct
import sys

_FAILED = 125
# These numbers are the same on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION, _PATH_BENEATH, _SCOPE_SIGNALS = 1, 1, 2
_SET_DEATH_SIGNAL, _SET_SUBREAPER, _NO_NEW_PRIVILEGES = 1, 36, 38
_WRITE_FILE, _MAKE_DEVICES, _REFER, _TRUNCATE = 1 << 1, 1 << 6 | 1 << 11, 1 << 13, 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_VERSION_WITH_REFER, _VERSION_WITH_TRUNCATE, _VERSION_WITH_SCOPES = 2, 3, 6

if sys.platform == "linux":
    _libc = ctypes.CDLL(None, use_errno=True)

    def main(arguments: list[str]) -> int:
        try:
            if arguments == ["--probe"]:
                print("partially enforced" if _confine([]) < _VERSION_WITH_TRUNCATE else "fully enforced")
                return 0
            options, command = arguments[: (end := arguments.index("--"))], arguments[end + 1 :]
            writable = [path for option, path in zip(options[::2], options[1::2], strict=True) if option == "--rw"]
            _call(_libc.prctl, _SET_SUBREAPER, 1, 0, 0, 0)
            _call(_libc.prctl, _SET_DEATH_SIGNAL, signal.SIGTERM, 0, 0, 0)
            if child := os.fork():
                return _supervise(child)
            _confine(writable)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program would inherit that.
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(command[0], command, _given_environment())
        except (OSError, ValueError, IndexError) as error:
            print(f"landlock-run: {error}", file=sys.stderr)
            return _FAILED

    def _call(function: "ctypes._NamedFuncPointer", *arguments: int | bytes | None) -> int:
        result = int(function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))
        if result < 0:
            raise OSError(f"this kernel does not offer Landlock ({os.strerror(ctypes.get_errno())})")
        return result

    def version() -> int:
        return _call(_libc.syscall, _CREATE_RULESET, None, 0, _ASK_FOR_VERSION)

    def _confine(writable: list[str]) -> int:
        """Reading stays free. Returns the kernel's version of Landlock."""
        offered = version()
        on_files = _WRITE_FILE | _TRUNCATE * (offered >= _VERSION_WITH_TRUNCATE)
        handled = on_files | _REMOVE_AND_MAKE | _REFER * (offered >= _VERSION_WITH_REFER)
        facts = struct.pack("QQQ", handled, 0, _SCOPE_SIGNALS * (offered >= _VERSION_WITH_SCOPES))
        ruleset = _call(_libc.syscall, _CREATE_RULESET, facts, len(facts), 0)
        for path in filter(os.path.exists, writable):
            rights = handled & ~_MAKE_DEVICES if os.path.isdir(path) else on_files  # noqa: PTH112
            rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH | os.O_CLOEXEC))
            _call(_libc.syscall, _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        _call(_libc.prctl, _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        _call(_libc.syscall, _RESTRICT_SELF, ruleset, 0)
        return offered

    def _given_environment() -> dict[str, str]:
        """Python sets LC_CTYPE for itself where the user has no locale."""
        with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
            was_given = b"\0LC_CTYPE=" in b"\0" + file.read()
        return {name: value for name, value in os.environ.items() if was_given or name != "LC_CTYPE"}

    def _supervise(child: int) -> int:
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):  # A terminal sends these to the command too.
            signal.signal(number, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: _kill_children())
        while (ended := os.wait())[0] != child:
            pass
        with contextlib.suppress(ChildProcessError):
            while True:
                if not os.waitpid(-1, os.WNOHANG)[0]:
                    _kill_children()
                    os.wait()
        status = os.waitstatus_to_exitcode(ended[1])
        return status if status >= 0 else 128 - status

    def _kill_children() -> None:
        """The children of each then become ours."""
        for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(pid), signal.SIGKILL)

    if __name__ == "__main__":
        sys.exit(main(sys.argv[1:]))
