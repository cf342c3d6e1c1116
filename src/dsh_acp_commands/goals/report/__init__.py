"""The report that every ending of a goal gets.

reporter.py gathers it from the record of changes, with files.py, commits.py and dependencies.py. view/goal_report.py
words it. result.py makes the object that `run --json` prints, and notifying.py hands that to the user's command.
"""
