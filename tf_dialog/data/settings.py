"""What to read, and what to hold out."""

import dataclasses

from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ReadSettings(Settings):
    """Reading"""

    data: str = setting("chitchat", "A file, a folder, a glob in quotes, or chitchat, the built-in corpus.")
    mask: bool = setting(True, "Hide e-mail addresses and long numbers before anything is learned or stored.")


@dataclasses.dataclass(frozen=True)
class SplitSettings(Settings):
    """Held-out data"""

    validation_data: str = setting("", "Dialogues to validate on. Without them, --data is split 90/5/5.")
    test_data: str = setting("", "Dialogues to test on.")
