"""Conversations as callers give them in Python -> a signature's `context` and `roles`."""

from collections.abc import Mapping, Sequence
from typing import Any

from tf_dialog.data.dialogue import ASSISTANT, FACT, USER, Context
from tf_dialog.errors import UserError
from tf_dialog.serving.lines import one_line

type Conversation = Sequence[str] | Sequence[Mapping[str, Any]]  # oldest first
type Turns = Conversation | Sequence[Conversation]

_LETTERS = {"user": USER, "assistant": ASSISTANT, "system": FACT, "developer": FACT, "tool": FACT}


def is_several(texts: Any) -> bool:
    return isinstance(texts, list | tuple) and bool(texts) and isinstance(texts[0], list | tuple)


def as_contexts(turns: Turns) -> list[Context]:
    return list(map(_context, turns if is_several(turns) else [turns]))


def without_facts(context: Context) -> str:
    lines = context.text.split("\n")
    return "\n".join(line for i, line in enumerate(lines) if context.roles[i : i + 1] != FACT)


def _context(conversation: Any) -> Context:
    if isinstance(conversation, list | tuple):
        if all(isinstance(turn, str) for turn in conversation):
            return Context("\n".join(map(one_line, conversation)), "")
        if all(isinstance(message, Mapping) for message in conversation):
            return Context("\n".join(map(_content, conversation)), "".join(map(_letter, conversation)))
    raise UserError(
        'turns must be a list of strings, such as ["Hello!"], or of messages, such as'
        ' [{"role": "user", "content": "Hello!"}], or a list of such lists.'
    )


def _letter(message: Mapping[str, Any]) -> str:
    if (role := str(message.get("role")).strip().lower()) not in _LETTERS:
        raise UserError(f"a message has the role {message.get('role')!r}; choose from {', '.join(_LETTERS)}.")
    return _LETTERS[role]


def _content(message: Mapping[str, Any]) -> str:
    """A message that only calls a tool has none."""
    content = message.get("content", None if "tool_calls" in message else ...)
    if not isinstance(content, str | None):
        raise UserError('each message needs its text as a string under "content".')
    return one_line(content or "")
