"""Relevance against diversity, and precision against coverage."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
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
    with _drawing(path) as axes:
        marks = {TRUTH: axes.axvline(systems[TRUTH]["dist2"], color="gray", linestyle=":")}
        for i, name in enumerate(name for name in systems if name != TRUTH):
            x, y = systems[name]["dist2"], systems[name]["bleu2"]
            color, marker = f"C{i}", "x" if name in BASELINES else "osD^v"[i // 10 % 5]
            [marks[name]] = axes.plot(x, y, marker, color=color)
            if intervals := systems[name]["intervals"]:
                axes.plot(intervals["dist2"], [y, y], [x, x], intervals["bleu2"], color=color, linewidth=0.8)
        axes.set(xlabel="Diversity (DIST-2)", ylabel="Relevance (BLEU-2)")
        labels = [printable(name)[-40:] for name in marks]
        axes.figure.legend(marks.values(), labels, loc="outside right upper", frameon=False, ncols=1 + len(marks) // 22)


def plot_suggestions(systems: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    """Draws how often a suggestion matches, as ever less confident ones are shown."""
    with _drawing(path) as axes:
        curves = {name: own["curve"] for name, own in systems.items() if "curve" in own}
        lines = [axes.plot(*zip(*curve[len(curve) // 20 :], strict=True))[0] for curve in curves.values()]
        axes.set(
            xlabel="Coverage: contexts with a suggestion",
            ylabel="Precision: one of three matches",
            xlim=(0, 1),
            ylim=(0, 1.02),
        )
        axes.legend(lines, [printable(name)[-40:] for name in curves], frameon=False)


@contextlib.contextmanager
def _drawing(path: Path) -> Iterator[Any]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(8, 5), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        figure.savefig(path)
