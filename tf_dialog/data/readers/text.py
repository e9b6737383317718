"""The formats that are lines of text."""

import itertools
import re

from tf_dialog.data.files import File
from tf_dialog.data.readers.message import Conversation, Conversations, Message, alternating, exchange, marked_turns
from tf_dialog.data.readers.roles import with_roles
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

_NAMED_LINE = re.compile(r"\s*(\w[\w.'-]{0,19}(?: \w{1,20})?) ?(?::\s|：)(.*)", re.DOTALL)


def read_eou(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """A dialogue a line, with `__eou__` after each turn."""
    return (alternating(marked_turns(line)) for line in file.lines(verbatim=True) if line.strip())


def read_blocks(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """A turn a line, and a blank line between dialogues. If all its lines start `Name: `, those are the speakers."""
    for blank, block in itertools.groupby(file.lines(), lambda line: not line.strip()):
        if not blank:
            lines = list(block)
            named = [Message(match[1], match[2]) for match in map(_NAMED_LINE.match, lines) if match]
            yield Conversation(with_roles(named)) if len(named) == len(lines) else alternating(lines)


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
        if fields.get("episode_done", "").strip().lower() in ("true", "1"):
            yield alternating(texts)
            texts = []
    if texts:
        yield alternating(texts)
