"""The error that commands print as one line, without a traceback."""


class UserError(ValueError):
    """Something that the user can put right. The message says what is wrong and what to do."""
