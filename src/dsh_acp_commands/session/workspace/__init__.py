"""The project's files, as a thread's tools use them. Not imported until a tool is called."""
