"""/undo, /redo, /diff and /recover, and the record behind them. Not imported until a tool or one of them runs.

Recording: recorder.py follows a thread's tool calls, and journal.py writes what each changed into the project's store.
A file tool names its file. A command can change anything, so scan.py compares the project with its last picture, and
authorship.py decides whose each difference is. In a large project, scan_helpers.py shares the scan among processes.

Taking back: timeline.py finds the prompts, by_prompt.py and choosing.py their changes, plan.py decides what each path
should become, and restore.py carries that out once all that is about to go is stored. actions.py leads through these
steps, and report.py words the result.
"""
