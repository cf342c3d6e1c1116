"""Keeps the model from making the user's own git run a program.

The sandbox cannot make `.git/config` read-only, because git rewrites it to add a remote. So the hooks and settings are
noted before a call and compared after it, and what names a program is put back. files.py and submodules.py find them,
settings.py tells harmless settings from the rest, guard.py compares, and watch.py follows a thread's calls and tells
both sides.
"""
