"""Runs the project's linter on what each step has changed, and tells the model only of what is new.

Old findings are told from new ones by a second run, on the files as they were, in a scratch copy.
"""
