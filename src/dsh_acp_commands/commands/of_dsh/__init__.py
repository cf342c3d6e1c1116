"""dsh's commands that need more than passing on. Each module's `COMMAND` is found by menu.py."""
