"""A command's reply is Markdown. One that refuses is marked, so that what follows it is not run."""


class Refused(str):
    """The reply of a command that has not done what was asked."""
