"""The text in a record's value, which may be a string, a number, a list of parts or an object."""

import re
from collections import Counter
from typing import Any

from tf_dialog.data.readers.json_values import MAX_NESTING, TOO_DEEP
from tf_dialog.errors import UserError

_TEXT_KEYS = ("text", "parts", "content", "value", "body", "message", "plain", "result", "caption", "transcript")
_NAME_KEYS = ("role", "nickname", "name", "username", "display_name", "real_name", "id", "email", "type")
_UNSPOKEN = re.compile("think|thought|reason|tool|function|image|audio$|video|file|document|budget|flag|injected")
_PROSE = re.compile(r"[^\W\d_]{2}[,.!?]?\s[^\W\d_]|[\u3040-\u30ff\u4e00-\u9fff]{4}")
_NOT_TEXT = "pictures, reasoning and other parts that are not said"


def at(value: Any, path: tuple[str, ...]) -> Any:
    """What lies at the end of a path of keys, or None. Lists on the way give one list of all that is in them."""
    for depth, key in enumerate(path):
        if type(value) is dict:
            value = value.get(key)
        elif type(value) is list:
            found = (at(item, path[depth:]) for item in value)
            return [inner for item in found for inner in (item if type(item) is list else [item]) if inner]
        else:
            return None
    return value


def text_of(content: Any, dropped: Counter[str], joint: str = " ", depth: int = 0) -> str:
    """Parts are joined by `joint`, unless one brings its own white space, which shows that they are spans of a line."""
    if type(content) is str:
        return content if content.isascii() else content.encode(errors="replace").decode()  # Half an emoji, escaped.
    if depth > MAX_NESTING:
        raise UserError(f"it {TOO_DEEP}.")
    if type(content) is list:
        parts = [text for part in content if (text := text_of(part, dropped, joint, depth + 1))]
        spans = joint == " " and any(part[-1] == " " for part in parts[:-1])
        return ("" if spans else joint).join(parts)
    if type(content) is dict:
        kind = content.get("type") or content.get("content_type") or ""
        if kind == "text" or not (_UNSPOKEN.search(str(kind)) or content.get("thought")):
            for key in _TEXT_KEYS:
                if content.get(key) is not None:
                    return text_of(content[key], dropped, joint, depth + 1)
        if content and kind != "tool_result":
            dropped[_NOT_TEXT] += 1
        return ""
    return name_of(content)


def name_of(value: Any) -> str:
    """A speaker, an id or a time, which may stand in an object of its own."""
    if type(value) is dict:
        value = next(filter(None, map(value.get, _NAME_KEYS)), None)
    if type(value) is str:
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or value != value or isinstance(value, list | dict):  # NaN is an empty cell.
        return ""
    return str(value).lower() if type(value) is bool else str(value)


def holds_prose(value: Any, depth: int = 0) -> bool:
    if type(value) is str:
        return bool(_PROSE.search(value, 0, 200))
    items = value.values() if type(value) is dict else value if type(value) is list else ()
    return depth < 3 and any(holds_prose(item, depth + 1) for item, _ in zip(items, range(10), strict=False))
