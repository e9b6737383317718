"""Text that is not a turn a line, although it could be read as that."""

import re
from collections import Counter
from typing import NamedTuple

_AS_TURNS = "Write a turn a line, with a blank line between dialogues, or give --format=text if it is that already."
_AS_TABLE = "Save it as a CSV file with the columns conversation, speaker and text."


class _Lookalike(NamedTuple):
    what: str
    advice: str
    suffixes: str
    start: str = "(?!)"  # a pattern for the file's start
    lines: str = "(?!)"  # or for most of its lines


_LOOKALIKES = (
    _Lookalike(
        "a web page",
        "Export the chat again as JSON: Telegram, Facebook, Instagram and DiscordChatExporter all offer it.",
        ".html .htm",
        r"(?i)(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|div|table)\b[^>]*>\s*<",
    ),
    _Lookalike("XML", _AS_TABLE, ".xml .aiml", r"<\?xml|<[\w:]+( [^>]*)?>\s*<[\w:]+[ >]", r"\s*</?[\w:]+[^>]*>(.*>)?$"),
    _Lookalike(
        "YAML",
        "Convert it to JSON, keeping its structure.",
        ".yml .yaml",
        r"(#.*\n|---\n|\n)*(\w+:( .*)?\n)*?(\w+: *\n *- |- - |- \w+: ?.*\n +[\w-])",
    ),
    _Lookalike("subtitles", _AS_TURNS, ".srt .vtt .ass", r"WEBVTT|\d+\n[\d:,.]+ --> "),
    _Lookalike(
        "e-mail", _AS_TABLE, ".eml .mbox", r"From \S+ .*\d{4}\n|((From|To|Date|Subject|Received|Message-ID): .*\n){3}"
    ),
    _Lookalike("DiscordChatExporter's plain text", "Export the channel again as JSON or CSV.", "", r"=+\nGuild: "),
    _Lookalike("RTF", "Save it as plain text.", "", r"\{\\rtf"),
    _Lookalike(
        "Python's own printing of lists", "Write the records with json.dumps.", "", lines=r"\s*[\[{]+'.*[\]}],?$"
    ),
    _Lookalike(
        "a log, with a time on its lines",
        _AS_TABLE,
        ".log",
        lines=r"(\S+ - \S+ )?[\[(]?(\d{1,4}[./-]\w{1,3}[./-]\d{1,4}\W{1,2}T?|\d{4}-\d\d-\d\dT|\w{3} +\d\d? )\d\d?:\d\d"
        r"|[\[(]\d\d?:\d\d[^\])]{0,9}[\])]|\d\d?:\d\d(:\d\d|\t| <| \w+:)|\[?(DEBUG|INFO|WARN|WARNING|ERROR)\b"
        r"|[\w .'-]{1,30} [\[(][\d/., -]*\d\d?:\d\d[^\])]{0,9}[\])]:?( |$)",
    ),
    _Lookalike("an IRC log", _AS_TABLE, "", lines=r"<[@+ ]?[^\s<>]+> "),
    _Lookalike(
        "a program or its settings",
        "Give the file that holds the dialogues.",
        ".js .css .sql .toml .sh .cfg .ipynb",
        r"#!/|(?i:(--.*\n|\n)*(create table|insert into) \S+ ?(\(|values))",
        r"\s*(\[[\w. -]+\]$|[\w.-]+ ?= ?\S|(import|from) [\w.]+( import .*)?$|(def|class) \w+.*:$|.*[{};]$)",
    ),
    _Lookalike("Markdown", _AS_TURNS, "", r"#{1,3} \S.*\n(.*\n)*?(#{1,4} \S|\*\*|[-*] |```)"),
    _Lookalike("numbered turns", _AS_TURNS, "", r"1 \S.*\n2 \S.*\n3 \S"),
)


def lookalike(head: str, suffix: str) -> str:
    """What else the text looks like and what to do about it, or ""."""
    lines = [line for line in head.split("\n")[:300] if line.strip()]
    start = "\n".join(head.split("\n")[:60]) + "\n"
    for what, advice, suffixes, beginning, pattern in _LOOKALIKES:
        matches = sum(bool(re.match(pattern, line[:500])) for line in lines)
        if suffix in suffixes.split() or re.match(beginning, start) or 2 * matches > max(2, len(lines)):
            return f"looks like {what}, which is not read. {advice}"
    tags = Counter(line.split()[0] for line in lines)
    if len(lines) > 3 and len(tags) <= 3 and all(re.fullmatch(r"[A-HJ-Z]|[^\w\s]{1,3}", tag) for tag in tags):
        return f"looks like a layout that tags its lines with {' and '.join(tags)}, which is not read. {_AS_TURNS}"
    return ""
