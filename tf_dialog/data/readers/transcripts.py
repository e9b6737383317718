"""Whole dialogues in one string: `Human: ... Assistant: ...`, also after `###`, and ChatML."""

import re

from tf_dialog.data.readers.message import Message

_NAME = "(Human|User|Assistant|System|HUMAN|USER|ASSISTANT|SYSTEM)"
_MARKS = (
    re.compile(rf"### ?{_NAME}:"),
    re.compile(r"<\|im_start\|>(\w+)"),
    re.compile(rf"\n\n{_NAME}:"),
    re.compile(rf"\n{_NAME}:"),
)
_START = re.compile(rf"\s*(?:(?:### ?)?{_NAME}:|<\|im_start\|>)")


def is_transcript(text: object) -> bool:
    return type(text) is str and bool(_START.match(text)) and bool(re.search(r"(?i)assistant:|\|>assistant", text))


def transcript_messages(text: str) -> list[Message]:
    """Cuts at the strictest kind of mark that the text uses, so that a turn can quote a looser one."""
    text = "\n\n" + text.replace("<|im_end|>", "").replace("\r\n", "\n").lstrip()
    for mark in _MARKS:
        before, *parts = mark.split(text)
        if not before.strip() and any(name.lower() == "assistant" for name in parts[::2]):
            break
    turns = list(map(Message, parts[::2], parts[1::2], strict=True))
    return turns[:-1] if turns and not turns[-1].text.strip() else turns  # A prompt ends with an open turn.
