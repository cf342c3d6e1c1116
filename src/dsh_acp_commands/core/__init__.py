"""Decisions and translations, with no I/O."""
