"""What to read, and what to hold out."""

import dataclasses

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting

FORMATS = ("auto", "json", "table", "excel", "parquet", "whatsapp", "eou", "text", "parallel", "parlai", "cornell")


@dataclasses.dataclass(frozen=True)
class ReadSettings(Settings):
    """Reading"""

    data: str = setting("chitchat", "A file, a folder, a glob in quotes, or chitchat, the built-in corpus.")
    format: str = setting("auto", "How the files are laid out.", choices=FORMATS)
    encoding: str = setting("utf-8", "The files' encoding, such as cp1252, utf-16 or gb18030.")
    query_column: str = setting("", "In a table of pairs, the column of queries. With no header, give numbers from 1.")
    reply_column: str = setting("", "In a table of pairs, the column of replies.")
    conversation_column: str = setting("", "With one message a row, the column that says which rows belong together.")
    speaker_column: str = setting("", "With one message a row, the column that says who wrote it.")
    text_column: str = setting("", "With one message a row, the column that holds it.")
    order_column: str = setting("", "With one message a row, the column of numbers or times to sort by, or none.")
    time_format: str = setting("", "How that column's times are written, such as '%d/%m/%Y %H:%M'.")
    silence_hours: float = setting(6.0, "An endless chat is cut where it is silent for longer. 0 never cuts.", least=0)
    learn_speakers: tuple[str, ...] = setting(
        (), "Whose turns are learned: names, or all. By default the desk's where the data shows it, else everyone's."
    )
    mask: bool = setting(True, "Put placeholders for private values before anything is learned or stored.")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "a".encode(self.encoding)
        except LookupError, ValueError:
            raise UserError(f"--encoding={self.encoding}: unknown. Try utf-8, cp1252, utf-16 or gb18030.") from None


@dataclasses.dataclass(frozen=True)
class SplitSettings(Settings):
    """Held-out data"""

    validation_data: str = setting("", "Dialogues to validate on. Without them, --data is split 90/5/5.")
    test_data: str = setting("", "Dialogues to test on.")
