"""/undo, /redo, /diff and /recover, which work from the record in changes/.

timeline.py finds the prompts, and by_prompt.py and choosing.py their changes. plan.py decides what each path should
become. taking_back.py stores all that is about to go, and restore.py then carries the plan out. actions.py leads
through these steps, and report.py words the result.
"""
