"""The usual marks of a message that was not said to the other side, in any layout."""

import functools
import re
from collections.abc import Callable
from typing import Any

from tf_dialog.data.readers.columns import plain
from tf_dialog.data.readers.content import name_of

PRIVATE, DELETED, NOTICE = "private notes", "deleted messages", "system notices"
MEDIA, REJECTED = "media placeholders", "rejected replies"
type Verdict = Callable[[Any], str]  # from a field's value to why its message is dropped, or ""

_YES = re.compile(r"1([.,]0+)?|t|true|y|yes|x|ja|oui|s[ií]|sim|wahr|vrai|verdad\w+|vero|waar|是|да|истина")
_NO = re.compile(r"0([.,]0+)?|f|false|n|no|nein|nee|non|não|falsch|faux|falso|onwaar|否|нет|ложь")
# Keys that drop a message when they are set, with or without "is" before them.
_WHEN_SET = {
    PRIVATE: "private internal privatenote internalnote staffonly agentonly whisper confidential",
    DELETED: "deleted deletedat removed unsent redacted retracted recalled takendown hidden",
    NOTICE: "systemmessage systemgenerated",
    REJECTED: "rejected draft spam",
}
_WHEN_TRUE = {"note": PRIVATE, "system": NOTICE, "service": NOTICE, "event": NOTICE}  # These may also hold text.
_WHEN_UNSET = {"public": PRIVATE, "visible": PRIVATE, "visibletocustomer": PRIVATE, "customervisible": PRIVATE}
_KIND_KEYS = re.compile(r"(message|msg|part|sub|event|entry|comment|item|content)?(type|kind)|visibility|status|state")
_KINDS = {
    PRIVATE: r"(private|internal|staff|agent)?note(and\w+)?"
    r"|(private|internal|whisper)(comment|only)?|(staff|agents?)only",
    DELETED: r"(message)?(deleted|removed|unsent|recalled|revoked)|tombstone",
    NOTICE: r"system(message|event|notice)?|service|event|activity|notice|notification"
    r"|lineitem|join(ed)?|leave|left|call",
    REJECTED: r"rejected|draft|failed|spam|discarded",
}
_NESTS = ("metadata", "meta", "flags", "attributes", "contentattributes", "properties")
_MEDIA_WORDS = "media|image|photo|picture|video|audio|voice( message| note)?|sticker|gif|file|document|attachment"
_PLACEHOLDER = re.compile(
    rf"(?P<media>[<\[]({_MEDIA_WORDS})( omitted| attached)?[>\]]|({_MEDIA_WORDS}) omitted|\[(图片|语音|视频|文件)\])"
    r"|\[(deleted|removed|message deleted)\]|(this message (was|has been) deleted|you deleted this message)\.?",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"\S+\.\w{2,4}|https?://\S+")


def truth(value: Any) -> bool | None:
    """None if the value is neither a yes nor a no."""
    return value if type(value) is bool else _truth(name_of(value))


def placeholder(text: str) -> str:
    """Why a text that only stands for something else is dropped, or ""."""
    if len(text) < 40 and (match := _PLACEHOLDER.fullmatch(text.strip())):
        return MEDIA if match["media"] else DELETED
    return ""


def stands_for_media(kind: Any, text: str) -> bool:
    """Whether a message is a picture or the like, with only its file's name or address for a text."""
    return type(kind) is str and _is_media(kind) and bool(_FILE_NAME.fullmatch(text))


@functools.lru_cache(4096)
def verdict(key: str, nested: bool = False) -> Verdict | None:
    """How to judge a message by its field `key`, if that is a flag."""
    name = plain(key)
    bare = name.removeprefix("is")
    for why, names in _WHEN_SET.items():
        if bare in names.split():
            return lambda value: why if value and truth(value) is not False and _is_set(value) else ""
    if bare in _WHEN_TRUE:
        return lambda value: _WHEN_TRUE[bare] if value and truth(value) else ""
    if bare in _WHEN_UNSET:
        return lambda value: "" if value is True or truth(value) or not _is_set(value) else _WHEN_UNSET[bare]
    if _KIND_KEYS.fullmatch(name) and (not nested or name == "visibility"):
        return lambda value: _kind(value) if type(value) is str else ""
    return _within if name in _NESTS and not nested else None


def _within(fields: Any) -> str:
    for key, value in fields.items() if type(fields) is dict else ():
        if (judge := verdict(key, True)) and (why := judge(value)):
            return why
    return ""


def _is_set(value: Any) -> bool:
    return name_of(value).strip().lower() not in ("", "nan", "null", "none", "na", "n/a", "-", "public")


@functools.lru_cache(1024)
def _truth(text: str) -> bool | None:
    text = text.strip().lower()
    return True if _YES.fullmatch(text) else False if _NO.fullmatch(text) else None


@functools.lru_cache(1024)
def _kind(value: str) -> str:
    return next((why for why, pattern in _KINDS.items() if re.fullmatch(pattern, plain(value))), "")


@functools.lru_cache(1024)
def _is_media(kind: str) -> bool:
    return bool(re.fullmatch(_MEDIA_WORDS, kind, re.IGNORECASE))
