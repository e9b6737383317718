"""Keeps what is made from users' text no more readable than that text."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

_GROUP, _OTHERS = stat.S_IRWXG, stat.S_IRWXO


@contextlib.contextmanager
def as_private_as(sources: Iterable[Path], destination: Path) -> Iterator[None]:
    """Narrows the umask, which binds TensorFlow's writes too, so that no new file is open for even a moment."""
    destination = destination.resolve()
    home = next(path for path in (destination, *destination.parents) if path.exists()).stat()
    group = home.st_gid if home.st_mode & stat.S_ISGID else os.getegid()  # that new files will belong to
    # A closed folder guards all that is in it. One that holds the destination too guards both alike.
    guards = {path for source in map(Path.resolve, sources) for path in (source, *source.parents) if path.exists()}
    before = mask = os.umask(_GROUP | _OTHERS)
    try:
        for guard in guards - set(destination.parents):
            mask |= _shut_out(guard.stat(), group)
        os.umask(mask)
        yield
    finally:
        os.umask(before)


def _shut_out(status: os.stat_result, group: int) -> int:
    """The permission bits of those who cannot read this file, or enter this folder."""
    by_group, by_others = (stat.S_IXGRP, stat.S_IXOTH) if stat.S_ISDIR(status.st_mode) else (stat.S_IRGRP, stat.S_IROTH)
    if not status.st_mode & by_group:
        return _GROUP | _OTHERS
    if status.st_mode & by_others:
        return 0
    return _OTHERS if status.st_gid == group else _GROUP | _OTHERS
