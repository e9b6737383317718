"""Finds the versions of an export. As for TensorFlow Serving, a version is a folder named by an integer."""

import re
from pathlib import Path

from tf_dialog.errors import UserError

_NUMBER = re.compile("[0-9]{1,18}")


def version_number(version_dir: Path) -> int:
    """The folder's number, or 1 for a SavedModel that was moved to a name of its own."""
    return int(version_dir.name) if _NUMBER.fullmatch(version_dir.name) else 1


def list_versions(base_dir: Path) -> list[Path]:
    """The version folders in `base_dir`, oldest first."""
    numbered = (child for child in base_dir.glob("*") if _NUMBER.fullmatch(child.name) and child.is_dir())
    return sorted(numbered, key=version_number)


def find_versions(export_dir: str | Path) -> list[Path]:
    """The versions, oldest first, of an export folder, a run directory or one version's folder. Never empty."""
    path = Path(export_dir).expanduser().absolute()
    if (path / "saved_model.pb").is_file():
        return [path]
    if versions := list_versions(path / "export") or list_versions(path):
        return versions
    raise UserError(f"{export_dir} holds no export. Give a run directory that `train` finished, or its export folder.")
