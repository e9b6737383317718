"""Messages, as a reader found them -> a dialogue."""

from collections.abc import Iterable

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.masking import mask
from tf_dialog.data.readers.message import Message, identity, visible
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally


def clean(messages: Iterable[Message], settings: ReadSettings, tally: Tally) -> Dialogue | None:
    """One line a turn, with one speaker's consecutive messages joined. None if there is no reply to learn."""
    chosen = set(map(identity, settings.learn_speakers)) - {"all"}
    speakers: list[str] = []
    words: list[list[str]] = []
    learned: list[bool] = []
    for name, text, wanted in messages:
        speaker = identity(name)
        if not (said := visible(text).split()):
            tally.dropped["empty messages"] += 1
        elif speakers and speaker == speakers[-1]:
            words[-1] += said
            learned[-1] |= wanted
        else:
            speakers.append(speaker)
            words.append(said)
            learned.append(wanted)
    tally.speakers.update(speakers)
    learned = [i > 0 and learned[i] and (not chosen or speaker in chosen) for i, speaker in enumerate(speakers)]
    if not any(learned):
        tally.dropped["dialogues without a reply" + (" to learn" if len(words) > 1 else "")] += 1
        return None
    turns = [" ".join(said) for said in words]
    masked = list(map(mask, turns)) if settings.mask else turns
    tally.masked += sum(map(str.__ne__, turns, masked, strict=True))
    return Dialogue(masked, learned)
