#!/bin/sh
# Installs or upgrades dsh-acp-commands and adds it to Zed. --revert undoes both; --help lists the rest.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
for python in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        exec "$python" -B "$here/scripts/bootstrap.py" "$@"
    fi
done
found=$(python3 --version 2>/dev/null) || found="no Python"
echo "dsh-acp-commands needs Python 3.11 or newer, and found $found on your PATH." >&2
echo "Install it with your package manager or from python.org, then run this again." >&2
exit 1
