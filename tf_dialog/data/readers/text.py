"""The formats that are lines of text."""

import itertools
import re
from collections.abc import Iterable

from tf_dialog.data.files import File
from tf_dialog.data.readers.message import (
    LONGEST,
    Conversation,
    Conversations,
    Message,
    alternating,
    exchange,
    marked_turns,
)
from tf_dialog.data.readers.transcripts import is_transcript
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

_NAMED_LINE = re.compile(r"\s*(\w[\w.'-]{0,19}(?: \w{1,20}| \(\w[\w ]{0,19}\))?) ?(?::\s|：)(.*)", re.DOTALL)
_ROLE_LINE = re.compile(r"(?:### ?)?(human|user|assistant|system):(.*)", re.DOTALL | re.IGNORECASE)
_RULE = re.compile(r"\s*[-=*#_]{3,}\s*")


def read_eou(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """A dialogue a line, with `__eou__` after each turn."""
    return (alternating(marked_turns(line)) for line in file.lines(verbatim=True) if line.strip())


def read_blocks(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """A turn a line, and a blank line between dialogues. If all its lines start `Name: `, those are the speakers."""
    if is_transcript(file.head):
        spaced = re.search(r"(?i)\n\s*\n(### ?)?assistant:", file.head)
        yield from _transcripts(file.lines(), 2 if spaced else 1)
        return
    for blank, block in itertools.groupby(file.lines(), str.isspace):
        for lines in () if blank else itertools.batched(block, LONGEST, strict=False):
            named = [Message(match[1], match[2]) for match in map(_NAMED_LINE.match, lines) if match]
            yield Conversation(named, sides="names") if len(named) == len(lines) else alternating(lines)


def _transcripts(lines: Iterable[str], gap: int) -> Conversations:
    """Turns of any number of lines, each after a role. A rule or `gap` blank lines before a user's end a dialogue."""
    turns: list[tuple[str, list[str]]] = []
    between: list[str] = []
    for line in itertools.chain(lines, ["---", "User:"]):
        if line.isspace() or _RULE.fullmatch(line):
            between = [*between[-9:], line]
            continue
        if match := _ROLE_LINE.match(line):
            ended = len(between) >= gap or any(map(str.strip, between)) or len(turns) >= LONGEST
            if turns and ended and match[1].lower() != "assistant":
                yield Conversation([Message(name, "".join(own)) for name, own in turns], sides="names")
                turns = []
            turns.append((match[1], [match[2]]))
        elif turns:
            turns[-1][1].extend([*between, line])
        between = []


def read_parallel(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """Line n of one file is answered by line n of the other."""
    if not file.partner:
        raise file.error("is half of a pair. Give a folder or glob with both, named like a.src and a.tgt.")
    for number, (query, reply) in enumerate(itertools.zip_longest(file.lines(), file.partner.lines(), fillvalue=""), 1):
        if (query + reply).strip():
            if not query or not reply:
                raise file.error(f"differs in length from {file.partner.path}: only one has a line {number}.")
            yield exchange(query, reply)


def read_parlai(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """An exchange a line, as `text:...<tab>labels:...`, until `episode_done:True`."""
    texts: list[str] = []
    for number, line in enumerate(file.lines(), 1):
        fields = {key.strip(): value for key, _, value in (field.partition(":") for field in line.split("\t"))}
        if fields.keys() & {"text", "labels"}:
            reply, *others = fields.get("labels", fields.get("eval_labels", "")).split("|")
            tally.dropped.update("further labels" for _ in others)
            texts += [
                re.sub(r"\\[rt]", " ", text).replace("\\n", "\n").replace("__PIPE__", "|")
                for text in (fields.get("text", ""), reply)
            ]
        elif line.strip():
            raise file.error(f"line {number} has no 'text:' field, as ParlAI lines do.")
        if fields.get("episode_done", "").strip().lower() in ("true", "1") or len(texts) >= LONGEST:
            yield alternating(texts)
            texts = []
    if texts:
        yield alternating(texts)
