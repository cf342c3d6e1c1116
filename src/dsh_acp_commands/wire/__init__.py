"""Lines of JSON on pipes, for the editor and dsh alike."""
