"""Trains a run's revision, and decides what of it the run takes over."""

import shutil
from collections.abc import Callable, Mapping
from typing import Any

from tf_dialog.data.preparation import REPLAY
from tf_dialog.exporting.publishing import publish
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs import revision
from tf_dialog.runs.adoption import adopt
from tf_dialog.runs.run import Run

_MOST_LOST = 1.05  # times the old validation data's perplexity
_JUDGING_REPLIES = 4  # times --validation_replies

type Fit = Callable[[Run], dict[str, Any]]  # trains a run, and gives its report


def update(run: Run, flags: Mapping[str, Any], fit: Fit) -> None:
    """The conversations join the run in any case. The new weights do only if they are better."""
    if not (revised := revision.for_update(run, flags)):
        print(f"{run.path} has those conversations already.")
        return
    fit(revised)
    before, after = _perplexities(revised, [run, revised])
    better = after["both"] < before["both"] and after["old"] <= _MOST_LOST * before["old"]
    print(
        "Perplexity, before and after: " + "; ".join(f"{of} {before[of]:.2f}, {after[of]:.2f}" for of in before) + "."
    )
    report = run.report()
    if better:
        report |= publish(revised, run.export_dir, {})
        run.keep_decoding(flags)
    else:
        print("The update is no better than the served version, so that stays. The conversations are kept.")
    verdict = {"published": better, "perplexity_before": before, "perplexity_after": after}
    revised.write_report(report | {"updates": [*report.get("updates", []), verdict]})
    for name in REPLAY, revision.OLD, revision.NEW:
        shutil.rmtree(revised.data.directory / name)
    adopt(run.path, ["data", "keywords.npz", *["checkpoints"] * better, "report.json"])


def exclude(run: Run, flags: Mapping[str, Any], fit: Fit) -> bool:
    """Whether there was anything to remove. Earlier versions and events go too, since they remember."""
    if not (revised := revision.for_exclusion(run, flags)):
        return False
    report = fit(revised) | publish(revised, run.export_dir, {})
    run.keep_decoding(flags)
    revised.write_report(report)
    stale = [f"export/{version.name}" for version in run.export_dir.iterdir() if not version.samefile(report["export"])]
    adopt(run.path, ["data", "keywords.npz", "checkpoints", "tensorboard", "report.json", *stale])
    return True


def _perplexities(revised: Run, runs: list[Run]) -> list[dict[str, float]]:
    """Of each run's best checkpoint, on the old validation data, on the new, and on both with equal weight."""
    from tf_dialog.exporting.inference import InferenceModel

    served, results = InferenceModel(revised, DecodingSettings()), []
    for run in runs:
        served.load(run.checkpoints.best().arrays)
        replies = _JUDGING_REPLIES * revised.flags["validation_replies"]
        old, new = (
            served.perplexities(revised.data.corpus(name), replies)["perplexity"]
            for name in (revision.OLD, revision.NEW)
        )
        results.append({"old": old, "new": new, "both": (old * new) ** 0.5})
    return results
