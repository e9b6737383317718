"""The Cornell Movie-Dialogs Corpus: one file holds the lines, the other their order."""

import re
from collections.abc import Iterator

from tf_dialog.data.files import File
from tf_dialog.data.readers.message import Conversation, Conversations, Message
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

SEPARATOR = "+++$+++"


def read_cornell(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    if not file.partner:
        raise file.error("give the folder that holds both movie_conversations.txt and movie_lines.txt.")
    lines = {key: Message(name, re.sub("(?i)</?[biu]>", "", text)) for key, _, _, name, text in _rows(file.partner, 5)}
    unused = set(lines)
    for *_, order in _rows(file, 4):
        keys = re.findall(r"L\d+", order)
        unused.difference_update(keys)
        if all(key in lines for key in keys):
            yield Conversation([lines[key] for key in keys])
        else:
            tally.dropped["dialogues with a missing line"] += 1
    tally.dropped.update("lines in no dialogue" for _ in unused)


def _rows(file: File, width: int) -> Iterator[list[str]]:
    for number, line in enumerate(file.lines(), 1):
        if len(fields := line.split(SEPARATOR, width - 1)) == width:
            yield [field.strip() for field in fields]
        elif line.strip():
            raise file.error(f"line {number} should have {width} fields with {SEPARATOR} between them.")
