import pytest

from tf_dialog.data.dialogue import Context
from tf_dialog.evaluation.examples import Example
from tf_dialog.evaluation.suggestions import measure_suggestions


def test_the_desks_figures_by_hand():
    examples = [Example(["?"], "It is $40 today.", i, Context("?\nprice: 40", "uf")) for i in range(4)]
    offers = [[("No.", 0.5)], [], [("It is $40 today.", 0.9)], [("$55!", 0.7), ("It is $40 now.", 0.6)]]
    figures = measure_suggestions(examples, offers)
    assert figures.pop("curve") == [[0.25, 1], [0.5, 1], [0.75, 2 / 3]]
    assert figures == pytest.approx(
        {
            "suggests": 0.75,
            "first_matches": 1 / 3,
            "any_matches": 2 / 3,
            "invented_figures": 1 / 3,
            "keystrokes_saved": (15 + 9) / 64,
        }
    )
