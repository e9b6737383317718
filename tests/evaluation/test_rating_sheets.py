import csv
import itertools
import json

import numpy as np
import pytest

from tf_dialog import rate
from tf_dialog.errors import UserError
from tf_dialog.evaluation.ratings import fleiss_kappa, read_sheet, score_sheets
from tf_dialog.evaluation.settings import RatingSettings
from tf_dialog.evaluation.sheets import write_sheets

CONTEXTS = [["Hello .", f'=SUM({i}), "é"'] for i in range(10)]
REPLIES = {
    "alpha": [f"+good {i}" for i in range(10)],
    "beta": ["@poor\x1b[0m"] * 10,
    "true_replies": ["-fair ."] * 10,
    "repeat": ["echo"] * 10,
}
QUALITY = {"B: +": 2, "B: -": 1, "B: @": 0}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def save(rows, path, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def filled(path):
    """Rates by the text alone, as a blind rater must."""
    headings, *rows = rows_of(path)
    for row in rows:
        marks = [QUALITY[cell[:4]] for cell in row[2:-1]]
        row[-1] = str(marks[0] if len(marks) == 1 else 1 + np.argmax(marks))
    return [headings, *rows]


@pytest.fixture
def sheets(tmp_path):
    return write_sheets(CONTEXTS, REPLIES, RatingSettings(rating_dir=str(tmp_path), conversations=8))


def test_sheets_are_blind_shuffled_balanced_and_hold_only_text(sheets):
    pointwise, pairwise = (rows_of(path)[1:] for path in sheets)
    assert (len(pointwise), len(pairwise)) == (24, 16)
    assert not any(name in path.read_text("utf-8") for path in sheets for name in [*REPLIES, "\x1b"])
    assert all(cell[:3] in ("A: ", "B: ") for row in pointwise + pairwise for cell in row[1:-1])
    assert pointwise[0][1].startswith("B: Hello.\nA: =SUM(")
    assert len({row[2][:4] for row in pointwise[::3]}) > 1
    assert sum(row[2].startswith("B: +") for row in pairwise) == 8


def test_a_key_is_never_overwritten(sheets, tmp_path):
    with pytest.raises(UserError, match="already holds a key"):
        write_sheets(CONTEXTS, REPLIES, RatingSettings(rating_dir=str(tmp_path)))


def test_the_command_writes_sheets_and_scores_them(tmp_path, capsys):
    answers = {name: {"replies": replies} for name, replies in REPLIES.items()}
    (tmp_path / "comparison.json").write_text(json.dumps({"contexts": CONTEXTS, "answers": answers}))
    rate.main({"rating_dir": str(tmp_path / "study"), "comparison": str(tmp_path)})
    (tmp_path / "back").mkdir()
    for rater, sheet in itertools.product("xy", (tmp_path / "study/sheets").iterdir()):
        save(filled(sheet), tmp_path / "back" / f"{rater}_{sheet.name}")
    flags = {"rating_dir": str(tmp_path / "study"), "filled": [str(tmp_path / "back")]}
    rate.main(flags)
    rate.main(flags | {"json": True})
    *tables, last = capsys.readouterr().out.splitlines()
    scores = json.loads(last)
    assert {row["system"]: row["mean"] for row in scores["pointwise"]} == {"alpha": 2, "beta": 0, "true_replies": 1}
    assert scores["pairwise"] == [
        {"system": "alpha", "against": other, "ratings": 20, "ties": 0, "wins": 1, "losses": 0}
        for other in ("beta", "true_replies")
    ]
    assert scores["kappa"] == {"pointwise": 1, "pairwise": None}
    assert "|alpha|20|2.00|" in [line.replace(" ", "") for line in tables]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (list, {"delimiter": ";", "encoding": "cp1252"}),
        (list, {"delimiter": "\t", "encoding": "utf-8-sig"}),
        (list, {"lineterminator": "\r", "quoting": csv.QUOTE_ALL}),
        (lambda rows: [["Ann's ratings"], [], rows[0], *sorted(rows[1:]), ["", "", "", "1.0"]], {}),
        (lambda rows: [rows[0], *([*row[:-1], "０１２"[int(row[-1])]] for row in rows[1:])], {}),
        (lambda rows: [["", *reversed(row), "a note"] for row in rows], {}),
        (lambda rows: [rows[0], *([*row[:-1], f" {row[-1]},0"] for row in rows[1:])], {"delimiter": ";"}),
    ],
)
def test_sheets_as_spreadsheets_save_them(sheets, tmp_path, change, options):
    rows = filled(sheets[0])
    expected = {row[0]: int(row[-1]) for row in rows[1:]}
    assert read_sheet(save(change(rows), tmp_path / "saved.csv", **options), expected) == expected


@pytest.mark.parametrize(
    ("row", "column", "cell", "message"),
    [(2, -1, "1.5", "row 3: change the rating '1.5'"), (1, 0, "item_0", "not in the key"), (0, 0, "", "no columns")],
)
def test_a_spoiled_sheet_is_refused_by_row(sheets, tmp_path, row, column, cell, message):
    rows = filled(sheets[0])
    rows[row][column] = cell
    with pytest.raises(UserError, match=message):
        score_sheets(tmp_path, [save(rows, tmp_path / "saved.csv")])


def test_empty_sheets_are_refused(sheets, tmp_path):
    with pytest.raises(UserError, match="no ratings"):
        score_sheets(tmp_path, sheets)


def test_kappa_is_agreement_between_pairs_of_raters_above_chance():
    random = np.random.default_rng(0)
    marks = np.where(random.random((40, 4)) < 0.5, random.integers(3, size=(40, 1)), random.integers(3, size=(40, 4)))
    agreement = np.mean([marks[:, a] == marks[:, b] for a, b in itertools.combinations(range(4), 2)])
    chance = np.mean(marks.ravel()[:, None] == marks.ravel())
    votes = [np.bincount(row, minlength=3) for row in marks]
    assert fleiss_kappa([*votes, np.array([1, 0, 0])]) == pytest.approx((agreement - chance) / (1 - chance))
