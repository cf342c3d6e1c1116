"""A project's stored versions of files: their contents in git, and what is known of them in SQLite."""
