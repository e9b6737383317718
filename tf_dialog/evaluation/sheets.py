"""Writes shuffled sheets for blind ratings, and the key that says whose reply each one is."""

import csv
import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from tf_dialog.cli import printable_lines
from tf_dialog.errors import UserError
from tf_dialog.evaluation.settings import BASELINES, TRUTH, RatingSettings
from tf_dialog.text.spacing import NATURAL, rewrite

KEY_FILE = "key.json"  # item -> its one system, or its two in the order shown
ITEM, RATING = "item", "rating"
_HEADINGS = {
    "pointwise": [ITEM, "conversation", "reply", f"{RATING}: 0 bad / 1 borderline / 2 good"],
    "pairwise": [ITEM, "conversation", "reply 1", "reply 2", f"{RATING}: the better reply (1 or 2) / 0 if equal"],
}
_MOST_TURNS, _MOST_CHARACTERS = 6, 2000  # A spreadsheet's cell holds 32,767.


def write_sheets(
    contexts: Sequence[Sequence[str]], replies: Mapping[str, Sequence[str]], settings: RatingSettings
) -> list[Path]:
    """Returns the sheets. They have a folder of their own, so that it can be handed out without the key."""
    directory = Path(settings.rating_dir)
    if (directory / KEY_FILE).exists():
        raise UserError(f"{directory} already holds a key, which its sheets need. Choose another --rating_dir.")
    systems = list(dict.fromkeys(settings.systems)) or [*(name for name in replies if name not in BASELINES), TRUTH]
    if len(systems) < 2 or not set(systems) <= set(replies):
        raise UserError(f"--systems={','.join(systems)}: choose two or more from {', '.join(replies)}.")
    # Seeded by the replies too, so that no sheet of another study fits this key.
    chance = random.Random(json.dumps([settings.seed, settings.conversations, [replies[name] for name in systems]]))
    drawn = chance.sample(range(len(contexts)), min(settings.conversations, len(contexts)))
    pairs = [[systems[0], other] for other in systems[1:]]
    items = {
        "pointwise": [(i, [name]) for i in drawn for name in systems],
        "pairwise": [(i, pair[::-1] if turn % 2 else pair) for turn, i in enumerate(drawn) for pair in pairs],
    }
    key: dict[str, list[str]] = {}
    (directory / "sheets").mkdir(parents=True, exist_ok=True)
    paths = [directory / "sheets" / f"{kind}.csv" for kind in items]
    for path, (kind, own) in zip(paths, items.items(), strict=True):
        chance.shuffle(own)
        rows = [_HEADINGS[kind]]
        for i, names in own:
            key[item := f"item_{chance.getrandbits(48):012x}"] = names
            rows.append([item, _cell(contexts[i], last="A"), *(_cell([replies[n][i]], last="B") for n in names), ""])
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to read UTF-8.
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    (directory / KEY_FILE).write_text(json.dumps(key))
    return paths


def _cell(turns: Sequence[str], last: str) -> str:
    """Every line starts with a speaker, so no spreadsheet takes it for a formula, a number or a date.

    Spacing is tidied for all systems alike: a corpus's spaced punctuation would give the true replies away.
    """
    speakers = last + "AB".replace(last, "")
    texts = [printable_lines(rewrite(turn[:_MOST_CHARACTERS], NATURAL)) for turn in turns[-_MOST_TURNS:]]
    return "\n".join(f"{speakers[(len(texts) - 1 - i) % 2]}: {line}" for i, lines in enumerate(texts) for line in lines)
