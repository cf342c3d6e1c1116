"""What a goal must prove before it completes, how much it may spend, when it pauses, and the report on its end.

keeper.py judges each step of a goal's run, and waiting.py holds a round back for a job. completion.py holds the goal's
end to the project's check, which checks.py runs. The folder proof finds out what a pass is worth once the goal has
touched the tests. The folder report writes the one report that every ending gets.
"""
