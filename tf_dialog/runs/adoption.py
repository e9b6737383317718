"""Puts the parts of a revised run in the place of the run's own. That can be cut short anywhere, and done again."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tf_dialog.runs.records import read_record, write_record

REVISION = "revision"  # the folder, within a run, of its revised run
_PLAN = "adoption.json"


def adopt(run_dir: Path, names: Sequence[str]) -> None:
    """The run goes without any of these parts that the revision lacks."""
    taken = [name for name in names if (run_dir / REVISION / name).exists()]
    write_record(run_dir / REVISION / _PLAN, {"names": list(names), "taken": taken})
    finish_adoption(run_dir)


def finish_adoption(run_dir: Path) -> None:
    if not (plan_file := run_dir / REVISION / _PLAN).exists():
        return
    plan = read_record(plan_file, names=list, taken=list)
    for name in plan["names"]:
        old, new = run_dir / name, run_dir / REVISION / name
        if name in plan["taken"] and not new.exists():  # It has been moved already.
            continue
        if old.is_dir():
            shutil.rmtree(old)
        old.unlink(missing_ok=True)
        if new.exists():
            new.rename(old)
    shutil.rmtree(run_dir / REVISION)
