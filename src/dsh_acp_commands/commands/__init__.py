"""Recognising a command line, the menu, and one file for each command."""
