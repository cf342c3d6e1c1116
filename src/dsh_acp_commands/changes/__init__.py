"""Snapshots of a project, and restoring them. Blocking code, which knows nothing of ACP or dsh."""
