"""What readers yield -> whole conversations: brought together, in order, cut at silences, and with their roles."""

import array
import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from tf_dialog.data.readers.clock import Clock
from tf_dialog.data.readers.message import LONGEST, Conversation, Conversations, Message, as_message, identity
from tf_dialog.data.readers.ordering import chronological
from tf_dialog.data.readers.roles import with_roles
from tf_dialog.data.readers.sittings import sittings
from tf_dialog.data.readers.store import Store


def gathered(conversations: Iterable[Conversation], silence: float) -> Conversations:
    """Whole conversations pass at once. Those that come in pieces follow, since a piece may lie anywhere."""
    with contextlib.closing(Store()) as store:
        pieces = _Pieces(store)
        for conversation in conversations:
            if conversation.key is not None:
                pieces.add(conversation)
            elif conversation.sides or conversation.clock or conversation.endless:
                messages, clock = conversation.messages, conversation.clock
                ordered = chronological(messages, clock, listed=True) if clock else messages
                yield from _finished(conversation, ordered, silence, pieces.appearances)
            else:
                yield conversation
        for conversation, stream in pieces.conversations():
            yield from _finished(conversation, stream, silence, pieces.appearances)


def _finished(whole: Conversation, messages: Iterable[Message], silence: float, seen: Counter[str]) -> Conversations:
    for part in sittings(messages, silence, whole.clock) if whole.endless else [list(messages)]:
        if whole.sides:
            part = with_roles(part, _customer(part, seen) if whole.sides == "opener" else "")
        yield Conversation(part, whole.id, whole.customer, whole_turns=whole.whole_turns)


def _customer(messages: list[Message], appearances: Counter[str]) -> str:
    """Who opened a ticket, unless they are in so many more tickets than the next speaker that they must be staff."""
    first, second, *_ = [*dict.fromkeys(identity(message.speaker) for message in messages), "", ""]
    return second if second and appearances[first] >= 3 * max(1, appearances[second]) else first


class _Pieces:
    def __init__(self, store: Store) -> None:
        self.appearances: Counter[str] = Counter()  # speaker -> tickets
        self._store = store
        self._keys, self._sizes = array.array("q"), array.array("q")
        self._clocks: list[Clock | None] = []

    def add(self, piece: Conversation) -> None:
        if not self._clocks or self._clocks[-1] is not piece.clock:
            self._clocks.append(piece.clock)
        if piece.sides == "opener":
            self.appearances.update({identity(message.speaker) for message in piece.messages})
        self._keys.append(hash(piece.key))
        self._sizes.append(len(piece.messages))
        self._store.append((list(map(tuple, piece.messages)), *piece[1:6], len(self._clocks) - 1))

    def conversations(self) -> Iterator[tuple[Conversation, Iterable[Message]]]:
        """In the order in which they first appear, each with its messages in order."""
        _, firsts, groups = np.unique(self._keys, return_index=True, return_inverse=True)
        places = firsts[groups]
        for _, group in itertools.groupby(map(int, np.argsort(places, kind="stable")), places.__getitem__):
            indices = list(group)
            whole = self._load(indices[0])
            if sum(self._sizes[i] for i in indices) > LONGEST:
                yield whole._replace(endless=True), itertools.chain.from_iterable(self._merged(indices))
                continue
            for piece in map(self._load, indices[1:]):
                whole.messages.extend(piece.messages)
                whole = whole._replace(clock=whole.clock or piece.clock, customer=whole.customer or piece.customer)
            yield whole, chronological(whole.messages, whole.clock) if whole.clock else whole.messages

    def _load(self, index: int) -> Conversation:
        messages, *details, clock = self._store[index]
        return Conversation(list(map(as_message, messages)), *details, clock=self._clocks[clock])  # type: ignore[misc]

    def _merged(self, indices: list[int]) -> Iterator[list[Message]]:
        """A chat of any length in order, a stretch at a time. Only pieces that overlap in time are held together."""
        starts = {index: self._start(index) for index in indices}
        if -math.inf in starts.values():  # Without dates, only the file gives the pieces' order.
            starts = dict.fromkeys(indices, math.inf)
        indices = sorted(indices, key=starts.__getitem__)
        held: list[Message] = []
        due = 0
        for index, following in zip(indices, [*map(starts.__getitem__, indices[1:]), math.inf], strict=True):
            piece = self._load(index)
            held += chronological(piece.messages, piece.clock) if piece.clock else piece.messages
            if len(held) < due and following < math.inf:
                continue
            ready = len(held)
            if piece.clock and starts[index] < math.inf:
                held = chronological(held, piece.clock) if len(held) > len(piece.messages) else held
                ready = int(np.searchsorted(piece.clock.readings([m.time for m in held])[0], following, "right"))
            yield held[:ready]
            held = held[ready:]
            due = 2 * len(held)  # Rows in no order at all are then sorted only a few times.

    def _start(self, index: int) -> float:
        messages, *_, number = self._store[index]
        times, clock = [message[4] for message in messages if message[4] is not None], self._clocks[number]
        if not clock or not times or (isinstance(times[0], tuple) and len(times[0]) == 1):
            return -math.inf
        return min(clock.readings(times)[0])
