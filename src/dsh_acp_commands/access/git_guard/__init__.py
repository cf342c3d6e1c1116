"""Keeps the model from making the user's own git run a program, and never takes back what the user did.

The sandbox cannot make `.git/config` read-only, because git rewrites it to add a remote. So the hooks and settings are
compared with a note of them whenever a call or a job starts or ends.

files.py and submodules.py find them, and alterations.py tells what differs, with the help of settings.py and
tracked.py. fates.py decides what becomes of each difference, from what ran when it was written. inspector.py does all
that under the lock of note.py. guard.py asks the user and tells both sides, in the words of wording.py.
"""
