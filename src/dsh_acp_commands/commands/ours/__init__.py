"""The commands that dsh does not have. Each module's `COMMAND` is found by menu.py."""
