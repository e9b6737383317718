"""Records that cannot be read are skipped and counted, unless there are many."""

from tf_dialog.data.files import File, Unrecognised
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError


class Oddities:
    def __init__(self, file: File, tally: Tally, what: str = "odd records") -> None:
        self.sound = 0  # records that were read
        self._file, self._tally, self._what = file, tally, what
        self._count = 0
        self._first = UserError()

    def add(self, error: UserError) -> None:
        """`error` says where the record is, and is raised if it proves to be the first of many."""
        self._first = self._first if self._count else error
        self._count += 1
        if self._count > 1000 + self.sound:
            raise self._refusal()

    def is_refusal(self, error: UserError) -> bool:
        """Whether `error` is about the whole file, and not about one record."""
        return str(error).startswith(f"{self._file.path}: ")

    def close(self) -> None:
        if not self._count:
            return
        if self._count >= self.sound or self._count > max(3, (self._count + self.sound) / 10):
            raise self._refusal()
        where = str(self._first).partition(":")[0].split()[:2]
        self._tally.drop_at(self._what, self._count, f"{self._file.path.name}, {' '.join(where)}")

    def _refusal(self) -> UserError:
        kind = Unrecognised if isinstance(self._first, Unrecognised) and not self.sound else UserError
        return kind(f"{self._file.path}: {self._first}")
