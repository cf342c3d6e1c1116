"""Where our own files go, and how a file is replaced."""
