"""Where our own files go, whose they are, and how a file is replaced."""
