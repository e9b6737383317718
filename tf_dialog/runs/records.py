"""The run's JSON files. Each is written whole, and checked when it is read."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings
from tf_dialog.storage import replacing

_JSON_TYPES: dict[type, Any] = {float: int | float, tuple: list}


def write_record(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n")


def read_record(path: Path, **required: Any) -> dict[str, Any]:
    """The object in the file, which must have the `required` keys, with values of these types."""
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        raise damaged(path) from None
    if not isinstance(record, dict) or not all(isinstance(record.get(key), kind) for key, kind in required.items()):
        raise damaged(path)
    return record


def check_flags(path: Path, flags: Mapping[str, Any], groups: Iterable[type[Settings]]) -> None:
    """Raises unless each of the `flags` that `path` stored has the type of its setting."""
    for field in (field for group in groups for field in dataclasses.fields(group) if field.name in flags):
        if not isinstance(flags[field.name], _JSON_TYPES.get(type(field.default), type(field.default))):
            raise damaged(path)


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged. Restore it from a copy, or train again in a new --run_dir.")
