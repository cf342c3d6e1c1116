"""What a goal must prove before it completes, how much it may spend, and when it pauses.

keeper.py judges each step of a goal's run. completion.py holds its end to the project's check, which checks.py runs,
and the folder proof finds out what a pass is worth once the goal has touched the tests.
"""
