"""Who a message is from. Roles travel apart from the text, so that nothing that a customer types can pass for one."""

import enum

LETTERS = "uaf"  # of each role, in stored dialogues and in signatures


class Role(enum.IntEnum):
    USER = 0
    ASSISTANT = 1
    FACT = 2  # a system or tool message
