"""The archive's entry point. It takes back what PyInstaller's loader has set, so that no child inherits it."""

import ctypes
import os
import sys

for name in [name for name in os.environ if name.startswith("_PYI_")]:
    del os.environ[name]
if sys.platform == "win32":
    ctypes.windll.kernel32.SetDllDirectoryW(None)
elif sys.platform == "linux":
    os.environ.pop("LD_LIBRARY_PATH", None)
    if "LD_LIBRARY_PATH_ORIG" in os.environ:
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")

if sys.argv[1:2] == ["--landlock-run"]:
    from dsh_acp_commands.dsh import landlock

    sys.exit(landlock.main(sys.argv[2:]))

from dsh_acp_commands.cli.main import main  # noqa: E402

sys.exit(main())
