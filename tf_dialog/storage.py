"""Writing that survives a kill, a power cut or a full disk."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from tf_dialog.errors import UserError

PARTIAL = ".partial"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to. `path` becomes that file, whole, or stays as it was."""
    draft = path.with_name(path.name + PARTIAL)
    try:
        draft.unlink(missing_ok=True)  # One that a kill left would keep its permissions.
        yield draft
        flush(draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}. What was saved before is unharmed.") from error
    finally:
        draft.unlink(missing_ok=True)


def flush(*paths: Path) -> None:
    for path in paths:
        with _opened(path) as descriptor:
            os.fsync(descriptor)


@contextlib.contextmanager
def locked(directory: Path, refusal: str) -> Iterator[None]:
    """Keeps other processes out. The lock ends with this process, however that ends."""
    with _opened(directory) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(refusal) from None
        yield


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
