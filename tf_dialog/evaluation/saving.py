"""A comparison on disk."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_dialog.errors import UserError
from tf_dialog.serving.lines import one_line
from tf_dialog.storage import replacing

COMPARISON_FILE = "comparison.json"


def save(comparison: Mapping[str, Any], directory: Path) -> None:
    """Writes the whole comparison, its plots, and each system's replies, one a line."""
    from tf_dialog.evaluation.plot import plot, plot_suggestions  # Matplotlib takes most of a second to import.

    (directory / "replies").mkdir(parents=True, exist_ok=True)
    with replacing(directory / COMPARISON_FILE) as draft:  # Written in place, a file would keep its permissions.
        draft.write_text(json.dumps(comparison))
    for name, answers in comparison["answers"].items():
        with replacing(directory / "replies" / f"{name.strip('/').replace('/', '_')}.txt") as draft:
            draft.write_text("".join(one_line(reply) + "\n" for reply in answers["replies"]), "utf-8")
    plot(comparison["systems"], directory / "plot.svg")
    plot_suggestions(comparison["suggestions"], directory / "suggestions.svg")


def load_replies(directory: Path) -> tuple[list[list[str]], dict[str, list[str]]]:
    """The contexts of a saved comparison, and each system's replies to them."""
    try:
        comparison = json.loads((directory / COMPARISON_FILE).read_bytes())
        return comparison["contexts"], {name: answers["replies"] for name, answers in comparison["answers"].items()}
    except OSError, ValueError, LookupError, TypeError:
        raise UserError(f"{directory} holds no comparison. Write one with `evaluate --output_dir`.") from None
