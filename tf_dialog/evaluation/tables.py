"""Comparisons and ratings as Markdown tables, which also read well in a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tabulate import tabulate

from tf_dialog.cli import printable

# For each table, each figure's heading and decimal places.
OVERLAP = {
    "bleu2": ("BLEU-2", 4),
    "rouge2": ("ROUGE-2", 4),
    "dist1": ("DIST-1", 3),
    "dist2": ("DIST-2", 3),
    "nasl": ("NASL", 2),
    "generic": ("Generic", 3),
    "echo": ("Echo", 3),
}
INFORMATION = {
    "length": ("Length", 1),
    "entropy": ("Entropy", 2),
    "keyword_entropy": ("of keywords", 2),
    "other_entropy": ("of other words", 2),
}
JUDGEMENT = {
    "perplexity": ("Perplexity a word", 1),
    "pick_by_likelihood": ("1 of 10, likelihood", 3),
    "pick_by_relevance": ("1 of 10, relevance", 3),
    "pick_by_discriminator": ("1 of 10, discriminator", 3),
}
SUGGESTIONS = {
    "suggests": ("Suggests", 3),
    "first_matches": ("First matches", 3),
    "any_matches": ("One of three matches", 3),
    "invented_figures": ("Invented figures", 3),
    "keystrokes_saved": ("Keystrokes saved", 3),
}
_PAIRED = {name: OVERLAP[name] for name in ("bleu2", "rouge2", "dist2")} | {"entropy": INFORMATION["entropy"]}


def comparison_tables(comparison: Mapping[str, Any]) -> str:
    systems = comparison["systems"]
    differences = {name: system["differences"] for name, system in systems.items()}
    parts = [
        f"{comparison['replies']:,} replies in {comparison['dialogues']:,} dialogues, by {comparison['decoding']}. "
        f"Dialogues that overlap with training: {comparison['leaked_dialogues']:,}, "
        f"{'kept' if comparison['leaks_kept'] else 'left out'}.",
        *(figure_table(systems, columns) for columns in (OVERLAP, INFORMATION, JUDGEMENT)),
        figure_table(comparison.get("suggestions", {}), SUGGESTIONS),
    ]
    if any(differences.values()):
        parts += [
            f"Differences from {printable(next(iter(systems)))}, as paired 95% intervals. * marks those without 0.",
            figure_table(differences, _PAIRED),
        ]
    return "\n\n".join(filter(None, parts))


def rating_tables(scores: Mapping[str, Any]) -> str:
    parts = []
    for kind, kappa in scores["kappa"].items():
        if rows := scores[kind]:
            cells = ([_cell(v, 2) if isinstance(v, float) else str(v) for v in row.values()] for row in rows)
            agreement = _cell(kappa, 2) or "needs two raters, and more than one mark"
            parts += [f"{kind.title()}. Fleiss' kappa: {agreement}.", table(list(map(str.title, rows[0])), cells)]
    return "\n\n".join(parts)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[printable(cell).replace("|", r"\|") for cell in row] for row in rows]
    return tabulate(cells, headings, "github", disable_numparse=True)


def figure_table(systems: Mapping[str, Mapping[str, Any]], columns: Mapping[str, tuple[str, int]]) -> str:
    """Leaves out the rows and columns that would be empty."""
    shown = [figure for figure in columns if any(figure in system for system in systems.values())]
    if not shown:
        return ""
    rows = [[name, *(_cell(system.get(f), columns[f][1]) for f in shown)] for name, system in systems.items()]
    return table(["System", *(columns[figure][0] for figure in shown)], (row for row in rows if any(row[1:])))


def _cell(value: float | list[float] | None, places: int) -> str:
    if isinstance(value, list):
        low, high = value
        return f"{low:+.{places}f} to {high:+.{places}f}{' *' if low > 0 or high < 0 else ''}"
    return "" if value is None else f"{value:.{places}f}"
