"""What a reader came across besides dialogues."""

import dataclasses
from collections import Counter


@dataclasses.dataclass
class Tally:
    files: dict[str, str] = dataclasses.field(default_factory=dict)  # path -> how it was read
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)  # what and why -> how many
