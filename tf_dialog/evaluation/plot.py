"""Relevance against diversity."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from tf_dialog.cli import printable
from tf_dialog.evaluation.settings import BASELINES, TRUTH

# Names are never read as formulas, and stay text in an SVG file, so that the viewer's fonts draw any script.
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none"}


def plot(systems: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    """Draws BLEU-2 against DIST-2, with their intervals. The suffix of `path` chooses the format."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(8, 5), layout="constrained")
        axes = figure.subplots()
        marks = {TRUTH: axes.axvline(systems[TRUTH]["dist2"], color="gray", linestyle=":")}
        for i, name in enumerate(name for name in systems if name != TRUTH):
            x, y = systems[name]["dist2"], systems[name]["bleu2"]
            color, marker = f"C{i}", "x" if name in BASELINES else "osD^v"[i // 10 % 5]
            [marks[name]] = axes.plot(x, y, marker, color=color)
            if intervals := systems[name]["intervals"]:
                axes.plot(intervals["dist2"], [y, y], [x, x], intervals["bleu2"], color=color, linewidth=0.8)
        axes.set(xlabel="Diversity (DIST-2)", ylabel="Relevance (BLEU-2)")
        axes.spines[["top", "right"]].set_visible(False)
        labels = [printable(name)[-40:] for name in marks]
        figure.legend(marks.values(), labels, loc="outside right upper", frameon=False, ncols=1 + len(marks) // 22)
        figure.savefig(path)
