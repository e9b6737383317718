"""A conversation, as every reader yields it."""

from collections.abc import Sequence
from typing import NamedTuple

from tf_dialog.text.roles import LETTERS
from tf_dialog.text.spacing import LINE_BREAK as LINE_BREAK

USER, ASSISTANT, FACT = LETTERS[0], LETTERS[1], LETTERS[2]
UNNAMED = ("first", "second")  # what speakers who have no names are called


MOST_TURNS = 64  # An export reads fewer; this keeps memory linear in a long dialogue's length.


class Context(NamedTuple):
    """What comes before a reply, as a signature takes it."""

    text: str  # a message a line
    roles: str  # a letter a line


class Dialogue(NamedTuple):
    turns: list[str]  # oldest first; each is one line of text, and not empty
    learned: list[bool]  # for each turn, whether a model learns to say it; never the first
    id: str = ""  # as the data gives it; the dialogues cut from one conversation share it
    speakers: Sequence[str] = ()  # a name a turn
    roles: str = ""  # a letter a turn, USER or ASSISTANT; empty where the data does not show them
    facts: Sequence[tuple[int, str]] = ()  # system and tool messages, each with the number of turns before it
    customer: str = ""  # who is on the user's side, where the data says

    def context(self, reply: int) -> Context:
        """The messages before turn number `reply`, whose speaker is taken for the assistant."""
        messages = [(at - 0.5, fact, FACT) for at, fact in self.facts if at <= reply]
        for i in range(max(reply - MOST_TURNS, 0), reply):
            own = self.roles[i] == self.roles[reply] if self.roles else (reply - i) % 2 == 0
            messages.append((i, self.turns[i], ASSISTANT if own else USER))
        _, texts, roles = zip(*sorted(messages, key=lambda message: message[0]), strict=True)
        return Context("\n".join(texts), "".join(roles))
