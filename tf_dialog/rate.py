"""Writes sheets for blind human ratings (with --comparison), or scores the filled ones (with --filled)."""

import json
from pathlib import Path
from typing import Any

from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.evaluation.settings import PrintSettings, RatingSettings
from tf_dialog.permissions import as_private_as


def main(flags: dict[str, Any]) -> None:
    from tf_dialog.evaluation.ratings import score_sheets
    from tf_dialog.evaluation.saving import COMPARISON_FILE, load_replies
    from tf_dialog.evaluation.sheets import write_sheets
    from tf_dialog.evaluation.tables import rating_tables

    settings = RatingSettings.from_dict(flags)
    if not settings.rating_dir or bool(settings.comparison) == bool(settings.filled):
        raise UserError("give --rating_dir, and either --comparison to write sheets or --filled to score them.")
    if settings.comparison:
        with as_private_as([Path(settings.comparison, COMPARISON_FILE)], Path(settings.rating_dir)):
            sheets = write_sheets(*load_replies(Path(settings.comparison)), settings)
        print(cli.printable(f"Give each rater a copy of {' and '.join(map(str, sheets))}. Keep the key from them."))
    else:
        rating_dir, *filled = map(Path, (settings.rating_dir, *settings.filled))
        scores = score_sheets(rating_dir, filled)
        print(json.dumps(scores) if PrintSettings.from_dict(flags).json else rating_tables(scores))


if __name__ == "__main__":
    cli.run(main, RatingSettings, PrintSettings)
