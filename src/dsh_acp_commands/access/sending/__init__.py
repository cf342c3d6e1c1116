"""Finds what a call would send to another machine, or hand to a container.

It reads the words of a command, so it catches a habit and not a script: the network itself is open. flows.py marks
where data enters a command, the other modules each know some programs, and finding.py asks them all.
"""
