"""What runs now, what has changed in the project, and whose change it is.

running/ knows each call and job that can write, in every thread and window. It works where /undo is off too.
scanning/ compares the project with its last picture, and authorship.py decides whose each difference is.
store/ keeps the versions of files, and scratch/ lays some of them out in a copy of the project.

recorder.py follows one thread's tool calls, and has journal.py write what each changed. A file tool names its file. A
command can change anything, so it needs a scan. Other features read the result through comparing.py.
"""
