"""What `--data` names -> clean dialogues."""

from collections.abc import Iterator

import chitchat_dataset

from tf_dialog.data.cleaning import clean
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.readers.formats import READERS, recognise
from tf_dialog.data.readers.message import Conversations, alternating
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.sources import BUILT_IN, find, fingerprint
from tf_dialog.data.tally import Tally, listed
from tf_dialog.errors import UserError

__all__ = ["fingerprint", "read_dialogues"]


def read_dialogues(settings: ReadSettings, tally: Tally | None = None, split: str = "train") -> Iterator[Dialogue]:
    """Streams the dialogues that hold a reply to learn. Of a folder that is already split, only `split` is read."""
    tally, empty = tally or Tally(), True
    for conversation in _conversations(settings, tally, split):
        if dialogue := clean(conversation, settings, tally):
            empty = False
            yield dialogue
    if empty:
        problem = f"{settings.data}: found no dialogue with a reply to learn"
        if tally.dropped["dialogues without a reply to learn"]:
            speakers = ", ".join(name[:30] for name, _ in tally.speakers.most_common(8))
            raise UserError(f"{problem}. Give --learn_speakers from among: {speakers}.")
        dropped = listed(+tally.dropped) or "nothing"
        raise UserError(f"{problem} (read as {tally.format}; dropped {dropped}). Check the file, or give --format.")


def _conversations(settings: ReadSettings, tally: Tally, split: str) -> Conversations:
    if settings.data == BUILT_IN:
        tally.files[BUILT_IN] = "built-in"
        yield from map(alternating, chitchat_dataset.ConversationDataset())
        return
    roles = find(settings.data, settings.encoding)
    if split not in roles and roles.keys() & {"validation", "test"}:
        raise UserError(f"{settings.data}: is already split, but has no {split} file. Give the file itself.")
    wanted = roles.pop(split if split in roles else "train")
    for role, files in roles.items():
        tally.skipped |= {str(file.path): "not dialogues" if role == "other" else f"{role} split" for file in files}
    for file in wanted:
        format = recognise(file, settings)
        tally.files |= {str(part.path): format for part in file.parts}
        for part in [file] if format in ("parallel", "cornell") else file.parts:
            yield from READERS[format](part, settings, tally)
