"""Finds out what a check's pass is worth once a goal has touched the tests. docs/goals.md says what each verdict means.

changes.py sorts a goal's changes into tests and code. It has them from /undo's record or, where that has gaps, from
from_git.py. kinds.py knows tests by their names and by the project's settings, inline.py those inside source files, and
build_files.py a build file that only gains a source. prover.py then runs the check in scratch copies: with the old
tests on today's code, and with today's tests on the old code.
"""
