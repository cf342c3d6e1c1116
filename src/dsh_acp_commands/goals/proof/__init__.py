"""Finds out what a check's pass is worth once a goal has touched the tests. docs/goals.md says what each verdict means.

kinds.py tells tests from code, changes.py sorts a goal's changes that way, and prover.py runs the check in scratch
copies: with the old tests on the new code, and with the new tests on the old code.
"""
