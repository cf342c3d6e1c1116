"""Keeps secrets from the model.

A file tool is refused a credential file, and the sandbox masks those that no command needs. A .env file stays readable,
because programs need it. So the plugin also replaces each secret value in whatever the model is about to read.
places.py knows where secrets lie, values.py which parts of a text are secret, and finder.py keeps both up to date.
"""
