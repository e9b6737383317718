"""A record that is one example to learn from: its turns, with the prompt, the history and the reply beside them."""

from typing import Any

from tf_dialog.data.dialogue import ASSISTANT, FACT, UNNAMED, USER
from tf_dialog.data.readers import flags
from tf_dialog.data.readers.columns import plain
from tf_dialog.data.readers.content import name_of, text_of
from tf_dialog.data.readers.fields import Record
from tf_dialog.data.readers.message import Conversation, Message, alternating, exchange
from tf_dialog.data.readers.ordering import chronological
from tf_dialog.data.readers.roles import role_named
from tf_dialog.data.readers.shapes import Shape
from tf_dialog.data.readers.talk import Origin, Talk
from tf_dialog.data.readers.transcripts import is_transcript, transcript_messages
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

_WRONG = "wrong replies (label 0)"
_VERDICTS = {"good": True, "chosen": True, "correct": True, "bad": False, "rejected": False, "incorrect": False}
_BETWEEN_PEERS = ("context", "post", "source", "src", "column")  # Such queries do not show who is the desk.


class Examples:
    def __init__(self, talk: Talk, tally: Tally) -> None:
        self._talk, self._tally = talk, tally
        self._classes = False  # whether this file's labels are classes, and not a yes or a no

    def look_at_labels(self, records: list[Any]) -> None:
        labels = (record.get(key) for record in records[:1000] if type(record) is dict for key in ("label", "Label"))
        self._classes = self._classes or any(name_of(label) and _verdict(label) is None for label in labels)

    def is_wrong(self, record: Record, shape: Shape) -> bool:
        for (key,) in shape.places["label"]:
            verdict = _verdict(record[key])
            strict = shape.columns and "label" in shape.columns.places
            if verdict is None and strict:
                raise UserError(f"the label {name_of(record[key])[:30]!r} is neither 0 nor 1.")
            if verdict is False and (strict or not self._classes):
                self._tally.dropped[_WRONG] += 1
                return True
        return False

    def alone(self, record: Record, shape: Shape, origin: Origin) -> Conversation:
        """An example with no list of turns: a pair, a preference or a dialogue in numbered cells."""
        dropped = self._tally.dropped
        if shape.numbered:
            self._note(record, shape, shape.numbered)
            texts = (text_of(record[key], dropped) for key in shape.numbered)
            return alternating(filter(str.strip, texts))._replace(id=origin.id)
        if shape.columns:
            keys = {role: shape.columns.header[place] for role, place in shape.columns.places.items()}
        else:
            found = {"query": shape.places["opening"], "reply": shape.places["closing"]}
            keys = {role: places[0][0] for role, places in found.items() if places}
        query, reply = record.get(keys.get("query", "")), record[keys["reply"]]
        if type(query) is dict and "messages" in query:
            query = query["messages"]
        if "input" in keys and (more := text_of(record[keys["input"]], dropped)).strip():
            query = f"{text_of(query, dropped)}\n{more}"
        if type(reply) is list and len(reply) > 1 and not all(type(item) is dict for item in reply):
            raise UserError("the reply is a list. Write one record for each reply.")
        used = list(keys.values())
        before = self._facts(record, shape, used) + self._history(record, shape, used)
        self._note(record, shape, used)
        asked, answered = self._turns(query), self._turns(reply)
        if asked is not None or answered is not None:
            asked = [Message("user", text_of(query, dropped))] * bool(query) if asked is None else asked
            answered = [Message("assistant", text_of(reply, dropped))] if answered is None else answered
            messages = answered if _repeats(answered, asked) else asked + answered
            return Conversation(before + messages, origin.id, origin.customer, "names")
        earlier = [text_of(turn, dropped) for turn in query] if type(query) is list else [text_of(query, dropped)]
        messages = exchange(" __eou__ ".join(earlier), text_of(reply, dropped)).messages
        if len(messages) == 2 and not plain(keys.get("query", "")).startswith(_BETWEEN_PEERS):
            messages = [
                Message(UNNAMED[0], messages[0].text, None, USER),
                Message(UNNAMED[1], messages[1].text, None, ASSISTANT),
            ]
        return Conversation(before + messages, origin.id, origin.customer, "names" if before else "")

    def around(self, conversation: Conversation, record: Record, shape: Shape, key: str) -> Conversation:
        """Adds what stands beside the list of turns under `key`."""
        messages, dropped, used = conversation.messages, self._tally.dropped, [key]
        if conversation.clock:
            messages = chronological(messages, conversation.clock, listed=True)
        before, after = self._facts(record, shape, used), []
        named = any(message.role or role_named(message.speaker) for message in messages)
        if shape.fields.is_message and shape.fields.has_speaker:  # A post above its comments.
            used = list(record)
            before += self._talk.conversation([record], [shape], Origin()).messages
        elif named or not messages:
            said = [message for message in messages if (message.role or role_named(message.speaker)) != FACT]
            for (own,) in shape.places["opening"][:1]:
                opening = [Message("user", text_of(record[own], dropped))] if type(record[own]) is str else []
                if opening and not _repeats(said, opening) and _side(said[:1]) != USER:
                    before += opening
                used += [own] * (bool(opening) and (opening[0] in before or _repeats(said, opening)))
        for (own,) in shape.places["closing"][:1]:
            if record[own] and (_side(messages[-1:]) == USER or not named):
                used.append(own)
                speaker = "assistant" if named else messages[-2].speaker if len(messages) > 1 else "the reply"
                after = self._turns(record[own]) or [Message(speaker, text_of(record[own], dropped))]
                if _repeats(after, messages) or _repeats(messages[::-1], after):
                    after = after[len(messages) :]
        self._note(record, shape, used)
        if not before and not after:
            return conversation
        return conversation._replace(
            messages=before + messages + after, clock=None, sides=conversation.sides or "names"
        )

    def _turns(self, value: Any) -> list[Message] | None:
        """The messages in a value that names their speakers."""
        if is_transcript(value):
            return transcript_messages(text_of(value, self._tally.dropped))
        items = [value] if type(value) is dict else value
        if type(items) is list and items and all(type(item) is dict for item in items):
            shapes = [self._talk.shape(tuple(item)) for item in items]
            if shapes[0].fields.has_speaker:
                return self._talk.conversation(items, list(shapes), Origin()).messages
        return None

    def _facts(self, record: Record, shape: Shape, used: list[str]) -> list[Message]:
        keys = [key for (key,) in shape.places["facts"] if key not in used and type(record[key]) in (str, dict)]
        used += keys
        texts = [text_of(record[key], self._tally.dropped) for key in keys]
        return [Message("system", text, role=FACT) for text in texts if text.strip()]

    def _history(self, record: Record, shape: Shape, used: list[str]) -> list[Message]:
        for (key,) in shape.places["history"]:
            if key not in used and type(history := record[key]) is list:
                used.append(key)
                if (messages := self._turns(history)) is not None:
                    return messages
                rounds = [list(item.values()) if type(item) is dict else item for item in history]
                texts = [text for item in rounds for text in (item if type(item) is list else [item])]
                sides = [(UNNAMED[0], USER), (UNNAMED[1], ASSISTANT)] * len(texts)
                return [
                    Message(speaker, text_of(text, self._tally.dropped), None, role)
                    for text, (speaker, role) in zip(texts, sides[len(texts) % 2 :], strict=False)
                ]
        return []

    def _note(self, record: Record, shape: Shape, used: list[str]) -> None:
        rejected = [key for (key,) in shape.places["rejected"] if record[key]]
        if rejected:
            self._tally.dropped[flags.REJECTED] += 1
        self._talk.note_unread(record, shape.fields, [*used, *rejected])


def _verdict(label: Any) -> bool | None:
    return _VERDICTS.get(name_of(label).strip().lower(), flags.truth(label))


def _side(messages: list[Message]) -> str:
    return "".join(message.role or role_named(message.speaker) for message in messages)


def _repeats(messages: list[Message], start: list[Message]) -> bool:
    """Whether `messages` begin by saying `start` again, as a chosen dialogue does its prompt."""
    said, again = ([m.text.split() for m in own if _side([m]) != FACT] for own in (messages, start))
    return said[: len(again)] == again or (len(again) == 1 and again[0] in said[:-1])
