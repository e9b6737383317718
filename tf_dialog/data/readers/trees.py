"""Messages that name the one they answer -> a conversation for each leaf."""

import array
from collections.abc import Callable, Sequence

import numpy as np

from tf_dialog.data.readers.message import Conversation, Conversations, Message, as_message
from tf_dialog.data.readers.store import Store
from tf_dialog.data.tally import Tally

_BRANCH_CONTEXT = 20  # messages that a branch repeats from above its fork
_NO_ONE = ("", "[deleted]", "[removed]")  # Two such speakers need not be the same person.


class Forest:
    """Takes messages in any order. Only their ids' hashes stay in memory."""

    def __init__(self) -> None:
        self._store = Store()
        self._ids, self._parents = array.array("q"), array.array("q")

    def add(self, key: str, parent: str, message: Message) -> None:
        self._ids.append(hash(key))
        self._parents.append(hash(parent))
        speaker = f"{message[0]} {key}" if message[0] in _NO_ONE else message[0]
        self._store.append((key, (speaker, *message[1:])))

    def conversations(self, tally: Tally) -> Conversations:
        ids, firsts = np.unique(self._ids, return_index=True)
        places = np.searchsorted(ids, self._parents).clip(max=len(ids) - 1)
        parents = np.where(ids[places] == self._parents, firsts[places], -1)
        if repeats := len(self._ids) - len(ids):
            tally.dropped["messages with no id of their own"] += repeats
        yield from branches(parents, np.sort(firsts), self._store.__getitem__, tally)

    def close(self) -> None:
        self._store.close()


def branches(parents: np.ndarray, nodes: np.ndarray, load: Callable[[int], Sequence], tally: Tally) -> Conversations:
    """In each, only the replies that no earlier one held are learned. `load` gives a node's id and its message."""
    answered = np.zeros(len(parents) + 1, bool)  # The last place takes the roots' -1.
    answered[parents[nodes]] = True
    above, seen = memoryview(parents), bytearray(len(parents))
    for node in memoryview(nodes[~answered[nodes]]):
        branch, repeated = [], 0
        while node >= 0 and repeated < _BRANCH_CONTEXT:
            key, message = load(node)
            branch.append(as_message((*message[:2], False, *message[3:]) if seen[node] else message))
            repeated += seen[node]
            seen[node] = True
            node = above[node]
        yield Conversation(branch[::-1], key)
    if circular := len(nodes) - seen.count(True):
        tally.dropped["messages that answer each other in a circle"] += circular
