"""Short-lived copies of a project in which some files are in an earlier version, and commands that run in them."""
