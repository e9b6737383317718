"""A line feed parts turns, so in signatures and in files of one turn a line, a message's own line breaks are U+2028."""

from tf_dialog.data.dialogue import LINE_BREAK


def one_line(message: str) -> str:
    return LINE_BREAK.join(message.splitlines())


def with_line_feeds(turn: str) -> str:
    return turn.replace(LINE_BREAK, "\n")
