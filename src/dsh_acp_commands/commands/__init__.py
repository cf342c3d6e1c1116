"""Recognising a command line, the menu, and the commands that dsh does not have."""
