"""The values that users mask, or keep, by name."""

import dataclasses
from pathlib import Path

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting

_MOST_KEPT_CHARACTERS = 50_000  # They make one pattern in the export, which RE2 must compile.


@dataclasses.dataclass(frozen=True)
class PrivacySettings(Settings):
    """Privacy"""

    keep: str = setting("", "A file of values, one a line, that are never masked.")
    hide: str = setting("", "A file of values, one a line, that are always masked.")

    def values(self) -> tuple[list[str], list[str]]:
        """Those to keep, and those to hide."""
        kept, hidden = read_values("keep", self.keep), read_values("hide", self.hide)
        if both := {value.lower() for value in kept} & {value.lower() for value in hidden}:
            raise UserError(f"--keep and --hide both list {min(both)!r}. Take it out of one.")
        if sum(map(len, kept)) > _MOST_KEPT_CHARACTERS:
            raise UserError(f"--keep={self.keep}: list at most {_MOST_KEPT_CHARACTERS:,} characters.")
        return kept, hidden


def read_values(flag: str, name: str) -> list[str]:
    try:
        lines = Path(name).expanduser().read_text("utf-8-sig").splitlines() if name else []
    except (OSError, UnicodeError) as error:
        raise UserError(f"--{flag}={name}: give a UTF-8 text file with one value a line ({error}).") from None
    values = (" ".join(line.split()).strip(",;").strip('"') for line in lines)  # as a spreadsheet may save them
    return sorted(set(values) - {""})
