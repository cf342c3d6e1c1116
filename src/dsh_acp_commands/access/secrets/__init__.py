"""Keeps secrets from the model.

A file tool is refused a credential file, and the sandbox masks those that no command needs. A .env file stays readable,
because programs need it. So the plugin also replaces each secret value in whatever the model is about to read.

places.py, ignored.py and hidden.py know where secrets lie, and values.py which parts of a text are secret. committed.py
asks git which of those are only words of the project's own. finder.py puts that together, and keeps it up to date.
"""
