"""Values kept in a nameless temporary file, since all of a corpus may not fit in memory."""

import array
import marshal
import os
import tempfile
from typing import Any

from tf_dialog.errors import UserError


class Store:
    def __init__(self) -> None:
        self._ends = array.array("q", [0])
        self._file = tempfile.TemporaryFile(buffering=1 << 20)  # noqa: SIM115
        self._descriptor: int | None = None

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, value: Any) -> None:
        """Takes plain tuples, lists, strings and numbers. All are appended before any is read."""
        try:
            self._ends.append(self._ends[-1] + self._file.write(marshal.dumps(value)))
        except OSError as error:
            raise UserError(f"cannot sort the messages: {error.strerror}. Set TMPDIR to a folder with room.") from None

    def __getitem__(self, index: int) -> Any:
        if self._descriptor is None:
            self._descriptor = self._file.fileno()
            self._file.flush()
        start = self._ends[index]
        return marshal.loads(os.pread(self._descriptor, self._ends[index + 1] - start, start))

    def close(self) -> None:
        self._file.close()
