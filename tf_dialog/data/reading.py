"""What `--data` names -> clean dialogues."""

import re
from collections.abc import Iterator

import chitchat_dataset

from tf_dialog.data.cleaning import clean
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.files import File, Unrecognised
from tf_dialog.data.readers.formats import READERS, recognise
from tf_dialog.data.readers.gathering import gathered
from tf_dialog.data.readers.message import Conversations, alternating
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.sources import BUILT_IN, find, fingerprint, is_exported
from tf_dialog.data.tally import Tally, listed
from tf_dialog.errors import UserError

__all__ = ["fingerprint", "read_dialogues"]


def read_dialogues(settings: ReadSettings, tally: Tally | None = None, split: str = "train") -> Iterator[Dialogue]:
    """Streams the dialogues that hold a reply to learn. Of a folder that is already split, only `split` is read."""
    tally, empty = tally or Tally(), True
    for conversation in gathered(_conversations(settings, tally, split), 3600 * settings.silence_hours):
        if dialogue := clean(conversation, settings, tally):
            empty = False
            yield dialogue
    if empty:
        problem = f"{settings.data}: found no dialogue with a reply to learn"
        if tally.dropped["dialogues without a reply to learn"]:
            speakers = ", ".join(name[:30] for name, _ in tally.speakers.most_common(8))
            raise UserError(f"{problem}. Give --learn_speakers from among: {speakers}.")
        dropped = listed(+tally.dropped) or "nothing"
        if tally.dropped["empty messages"] and not tally.speakers:
            raise UserError(f"{settings.data}: there is no text to learn (dropped {dropped}).")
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
    yield from _read(wanted, settings, tally)


def _read(files: list[File], settings: ReadSettings, tally: Tally) -> Conversations:
    """Among files with dialogues, those with none are skipped, unless they are many and no app put them there."""
    strays: list[Unrecognised] = []
    read = 0
    others = len(files) > 1 and any(file.partner or file.name.suffix not in ("", ".txt") for file in files)
    exported = len(files) > 1 and any(map(is_exported, files))
    for file in files:
        try:
            format = recognise(file, settings)
            if format == "text" and settings.format == "auto" and (exported or (others and _is_a_note(file))):
                raise file.unrecognised("does not look like dialogues. Give --format=text if it is.")
            tally.files |= {str(part.path): format for part in file.parts}
            for part in [file] if format in ("parallel", "cornell") else file.parts:
                yield from READERS[format](part, settings, tally)
            read += 1
        except Unrecognised as error:
            strays.append(error)
            tally.files.pop(str(file.path), None)
            tally.skipped[str(file.path)] = str(error).removeprefix(f"{file.path}: ").partition(". ")[0]
    if strays and (not read or (len(strays) > max(3, read) and not exported)):
        raise strays[0]
    tally.dropped.update("stray files" for _ in strays)


def _is_a_note(file: File) -> bool:
    """Whether a text has neither blank lines nor speakers to show that it is dialogues."""
    return not re.search(r"\S\s*\n\s*\n\s*\S|\A\s*\w.{0,40}[:：].*\n\s*\w.{0,40}[:：]", file.head)
