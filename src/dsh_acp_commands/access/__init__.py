"""The project's rules, writable folders and check; judging a command line; asking the user about a call."""
