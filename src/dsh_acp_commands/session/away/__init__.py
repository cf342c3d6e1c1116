"""A goal in a process of its own.

There is no daemon. The window lets the thread go, and `run --thread` takes it, started through a parent that exits at
once. Any window can then read along in the thread's log, and Stop is the hand-over's request to stop and let go.
"""
