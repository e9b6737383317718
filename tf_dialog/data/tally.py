"""What was met while reading, besides dialogues."""

import dataclasses
import itertools
import shlex
from collections import Counter
from typing import Any

from tf_dialog.data.dialogue import USER


@dataclasses.dataclass
class Tally:
    files: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> format
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> why it was not read
    columns: set[str] = dataclasses.field(default_factory=set)  # how each kind of row was understood
    speakers: Counter[str] = dataclasses.field(default_factory=Counter)  # name -> turns
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)  # what and why -> how many
    learners: Counter[str] = dataclasses.field(default_factory=Counter)  # name -> turns that are learned
    rules: Counter[str] = dataclasses.field(default_factory=Counter)  # whose turns are learned -> in how many dialogues

    def count_learned(self, speakers: list[str], learned: list[bool], roles: str, chosen: bool) -> None:
        self.learners.update(itertools.compress(speakers, learned))
        desk = roles and USER not in itertools.compress(roles, learned)
        self.rules["the chosen speakers'" if chosen else "the desk's" if desk else "everyone's"] += 1

    @property
    def learned(self) -> str:
        """A phrase that says whose turns are learned."""
        names = [name for name, _ in self.learners.most_common(4)]
        shown = ", ".join(name[:24] for name in names) + f" and {len(self.learners) - 4:,} more" * (
            len(self.learners) > 4
        )
        if len(self.rules) > 1:
            return ", ".join(f"{whose} turns in {count:,} dialogues" for whose, count in self.rules.most_common())
        if "everyone's" not in self.rules:
            return f"{next(iter(self.rules), "nobody's")} turns ({shown})"
        if self.learners.keys() <= {"first", "second"}:
            return "everyone's turns"
        return f"everyone's turns. To learn just one speaker, give --learn_speakers={shlex.quote(names[0])}"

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
            "learned": self.learned,
            "dropped": dict(self.dropped.most_common()),
        }


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
