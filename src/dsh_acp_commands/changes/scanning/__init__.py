"""Finds what has changed in a folder since it was last looked at. scan.py leads, and picture.py is its memory."""
