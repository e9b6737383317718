"""What was met while reading, besides dialogues."""

import dataclasses
from collections import Counter
from typing import Any


@dataclasses.dataclass
class Tally:
    files: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> format
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> why it was not read
    columns: set[str] = dataclasses.field(default_factory=set)  # how each kind of row was understood
    speakers: Counter[str] = dataclasses.field(default_factory=Counter)  # name -> turns
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)  # what and why -> how many
    masked: int = 0  # turns in which something was hidden

    @property
    def format(self) -> str:
        return ", ".join(sorted(set(self.files.values())))

    def summary(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "files": self.files,
            "skipped": {name: why for name, why in self.skipped.items() if name not in self.files},
            "columns": sorted(self.columns),
            "speakers": dict(self.speakers.most_common(8)),
            "dropped": dict(self.dropped.most_common()),
            "masked_turns": self.masked,
        }


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
