"""Changes a run's data, for `--update` and `--exclude`.

The revised run is trained in a folder inside the old one, which stays whole until it takes the new parts over.
"""

import dataclasses
import itertools
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog.data import spool
from tf_dialog.data.corpus import Corpus
from tf_dialog.data.exclusion import keys_of, read_exclusions, without
from tf_dialog.data.preparation import PUBLIC_FILE, REPLAY, SPLITS, preparing, write_text, write_tokens
from tf_dialog.data.privacy.settings import PrivacySettings
from tf_dialog.data.reading import fingerprint
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.errors import UserError
from tf_dialog.models.schedule import ScheduleSettings
from tf_dialog.runs.adoption import REVISION
from tf_dialog.runs.run import BASES, Run
from tf_dialog.text.tokenizer import TokenizerSettings

OLD, NEW = "old_validation", "new_validation"  # corpora by which an update is judged
_OLD_FOR_EACH_NEW = 2  # dialogues in an update's training
_PASSES = 4  # over the new dialogues
_RATE = 0.25  # of the run's learning rate


def for_update(run: Run, flags: Mapping[str, Any]) -> Run | None:
    """A run that goes on from this one's best weights. None if it has those conversations already."""
    if not run.report_file.exists():
        raise UserError(f"{run.path} is not finished. Run its first command again before --update.")
    digest, summary = fingerprint(flags["update"]), run.data.summary
    if digest in [run.fingerprints["data"], *summary.get("updates", [])]:
        return None
    schedule = dataclasses.asdict(ScheduleSettings(max_epochs=1, batch_size=run.flags["batch_size"]))
    own = schedule | {"learning_rate": _RATE * run.flags["learning_rate"], "init_from": str(run.path.resolve())}
    folder = _folder(run, summary := summary | {"updates": [*summary.get("updates", []), digest]})
    if not (folder / "data").exists():
        with preparing(folder / "data") as draft:
            read = ReadSettings.from_dict(
                {
                    "mask": run.flags["mask"],
                    "learn_speakers": run.flags["learn_speakers"],
                    **flags,
                    "data": flags["update"],
                }
            )
            write_text(
                draft,
                read,
                SplitSettings(),
                PrivacySettings.from_dict(flags),
                summary.get("excluded", ()),
                run.data.public,
            )
            tokenizer, new = run.data.tokenizer, {name: [*spool.read(draft / f"{name}.jsonl")] for name in SPLITS}
            Corpus.write(draft / OLD, run.data.dialogues("validation"), tokenizer)
            if not tokenizer.fits(Corpus.write(draft / NEW, new["validation"], tokenizer)):
                raise UserError(f"this run's tokens cannot spell {read.data}. Train a new run on all of the data.")
            for name in SPLITS:
                spool.write(draft / f"{name}.jsonl", itertools.chain(new[name], run.data.dialogues(name)))
            count, random = summary["dialogues"]["train"], np.random.default_rng(len(summary["updates"]))
            draws = (random.random(count) * count < _OLD_FOR_EACH_NEW * len(new["train"]) for _ in range(_PASSES))
            old = (dialogue for drawn in draws for dialogue in itertools.compress(run.data.dialogues("train"), drawn))
            Corpus.write(draft / REPLAY, itertools.chain(new["train"] * _PASSES, old), tokenizer)
            write_tokens(draft, summary, run.settings(TokenizerSettings), tokenizer)
    return run.revised(own | dict(flags))


def for_exclusion(run: Run, flags: Mapping[str, Any]) -> Run | None:
    """A run that starts again without those conversations. None if this one has never had them."""
    listed, summary = read_exclusions(flags["exclude"]), run.data.summary
    if not (wanted := listed.keys() - set(summary.get("excluded", ()))):
        return None
    if missing := wanted.difference(*(keys_of(dialogue) for name in SPLITS for dialogue in run.data.dialogues(name))):
        name = listed[min(missing)]
        raise UserError(
            f"--exclude: {run.path} has no conversation or speaker {name!r}. Check it, or take it off the list."
        )
    folder = _folder(
        run,
        summary := summary
        | {"excluded": sorted({*summary.get("excluded", ()), *listed}), "learned": "", "speakers": {}},
    )
    if not (folder / "data").exists():
        with preparing(folder / "data") as draft:
            for name in SPLITS:
                spool.write(draft / f"{name}.jsonl", without(run.data.dialogues(name), listed))
            if run.data.public:
                run.data.public.save(draft / PUBLIC_FILE)
            own_tokens = not (run.bases.generator or run.flags["init_from"])  # They may spell that person's words.
            write_tokens(draft, summary, run.settings(TokenizerSettings), None if own_tokens else run.data.tokenizer)
    return run.revised(flags)


def _folder(run: Run, summary: Mapping[str, Any]) -> Path:
    """One that an interrupted revision left is kept only if it was the same revision."""
    folder = run.path / REVISION
    if (left := folder / "data" / "summary.json").exists():
        stored = json.loads(left.read_bytes())
        if all(stored.get(name) == summary.get(name) for name in ("updates", "excluded")):
            return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in BASES:
        if (run.path / name).exists():
            (folder / name).symlink_to(Path("..", name))
    return folder
