"""Keeps the newest working version of an export loaded."""

import gc
import logging
from pathlib import Path
from typing import NamedTuple

from tf_dialog.errors import UserError
from tf_dialog.exporting.session import ExportSession
from tf_dialog.exporting.versions import find_versions

_log = logging.getLogger(__name__)


class Failure(NamedTuple):
    """Why a version did not load, and its files at the time. It is tried again once they change."""

    reason: str
    files: dict[Path, int]


class VersionWatcher:
    """`current` is only ever replaced, by a version that has warmed up. A request keeps its own alive to the end."""

    def __init__(self, export_dir: str | Path) -> None:
        self._export_dir = export_dir
        self.failures: dict[Path, Failure] = {}
        self._loaded: tuple[Path | None, dict[Path, int]] = None, {}  # the current version, and its files as loaded
        if (session := self._load_newest()) is None:
            raise UserError(next(iter(self.failures.values())).reason)
        self.current = session
        self._report(self.failures)

    def refresh(self) -> None:
        """Moves to the newest version that works, which is an older one if the current one was deleted.

        A version whose files were replaced is loaded again.
        """
        known = self.failures
        try:
            session = self._load_newest()
        except UserError, OSError:  # The folder is gone or is being changed; what is loaded still answers.
            return
        if session is not None:
            self.current = session
            gc.collect()  # A graph is full of reference cycles.
            _log.info("Now serving %s.", session.version_dir)
        self._report({version: failure for version, failure in self.failures.items() if known.get(version) != failure})

    def _load_newest(self) -> ExportSession | None:
        """None if no version is better than the one that is loaded."""
        session, failures = None, {}
        for version in reversed(find_versions(self._export_dir)):
            files = {path: path.stat().st_ctime_ns for path in version.rglob("*")}
            if version in self.failures and self.failures[version].files == files:
                failures[version] = self.failures[version]
            elif (version, files) != self._loaded:
                try:
                    session, self._loaded = _warmed_up(version), (version, files)
                except UserError as error:
                    failures[version] = Failure(str(error), files)
            if version == self._loaded[0]:
                break
        self.failures = failures
        return session

    def _report(self, failures: dict[Path, Failure]) -> None:
        for failure in failures.values():
            _log.warning("Staying with %s: %s", self.current.version_dir, failure.reason)


def _warmed_up(version_dir: Path) -> ExportSession:
    session = ExportSession(version_dir)
    session.warm_up()
    return session
