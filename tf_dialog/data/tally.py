"""What was met while reading, besides dialogues."""

import dataclasses
import itertools
import shlex
from collections import Counter
from typing import Any

from tf_dialog.data.dialogue import UNNAMED, USER

_SPEAKERS_KEPT = 20_000  # Past twice this many, the rarest are forgotten.


@dataclasses.dataclass
class Tally:
    files: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> format
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> why it was not read
    columns: set[str] = dataclasses.field(default_factory=set)  # how each kind of row was understood
    speakers: Counter[str] = dataclasses.field(default_factory=Counter)  # name -> turns
    dropped: Counter[str] = dataclasses.field(default_factory=Counter)  # what and why -> how many
    learners: Counter[str] = dataclasses.field(default_factory=Counter)  # name -> turns that are learned
    rules: Counter[str] = dataclasses.field(default_factory=Counter)  # whose turns are learned -> in how many dialogues
    unread: set[str] = dataclasses.field(default_factory=set)  # keys and columns that hold text which is not read
    places: dict[str, str] = dataclasses.field(default_factory=dict)  # what was dropped -> where the first one is

    def drop_at(self, what: str, count: int, place: str) -> None:
        self.dropped[what] += count
        self.places.setdefault(what, place)

    def count_speakers(self, speakers: list[str]) -> None:
        self.speakers.update(speakers)
        if len(self.speakers) > 2 * _SPEAKERS_KEPT:
            self.speakers = Counter(dict(self.speakers.most_common(_SPEAKERS_KEPT)))
            self.learners = Counter(dict(self.learners.most_common(_SPEAKERS_KEPT)))

    def count_learned(self, speakers: list[str], learned: list[bool], roles: str, chosen: bool) -> None:
        self.learners.update(itertools.compress(speakers, learned))
        desk = roles and USER not in itertools.compress(roles, learned)
        self.rules["the chosen speakers'" if chosen else "the desk's" if desk else "everyone's"] += 1

    @property
    def learned(self) -> str:
        """A phrase that says whose turns are learned."""
        if len(self.rules) > 1:
            return ", ".join(f"{whose} turns in {count:,} dialogues" for whose, count in self.rules.most_common())
        whose = next(iter(self.rules), "nobody's")
        names = [name.replace(",", "") for name, _ in self.learners.most_common(3) if name not in UNNAMED]
        shown = ", ".join(name[:20] for name in names) + " and others" * (len(self.learners) > 3)
        if names and whose == "everyone's":
            return f"{whose} turns ({shown}). To learn just one, give --learn_speakers={shlex.quote(names[0])}"
        return f"{whose} turns" + f" ({shown})" * bool(names)

    @property
    def format(self) -> str:
        return ", ".join(sorted(set(self.files.values())))

    def summary(self) -> dict[str, Any]:
        dropped = {
            f"{what} (first in {self.places[what]})" if what in self.places else what: count
            for what, count in (+self.dropped).most_common()
        }
        if self.unread:
            dropped[f"fields with text that is not read ({', '.join(sorted(self.unread)[:12])})"] = len(self.unread)
        return {
            "format": self.format,
            "files": self.files,
            "skipped": {name: why for name, why in self.skipped.items() if name not in self.files},
            "columns": sorted(self.columns),
            "speakers": dict(self.speakers.most_common(8)),
            "learned": self.learned,
            "dropped": dropped,
        }


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
