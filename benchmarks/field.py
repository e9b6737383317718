"""Which systems the results page compares, and how one of them is trained and asked for its replies."""

import dataclasses
import json
from pathlib import Path
from typing import Any, NamedTuple

import tf_dialog
from tf_dialog import cli
from tf_dialog.evaluation.answers import Answers, answer, write_replies
from tf_dialog.evaluation.comparison import find_examples
from tf_dialog.evaluation.settings import EvaluationSettings
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import GROUPS, Run
from tf_dialog.runtime import start_tensorflow
from tf_dialog.storage import replacing

CORPORA = "dailydialog", "movie", "ubuntu_irc"  # The first has every system.
SEEDS = 0, 1, 2
VARIANTS = [
    f"aboots_{level}_{sampling}{ablation}"
    for level in "wu"
    for sampling in ("cat", "uni", "gau")
    for ablation in ("", "_g")
]
PUBLISHED = VARIANTS[0]
MAIN = "hred", PUBLISHED, "recommended"  # on every corpus, and with every seed
_ALONE = "aboots_bf", "daim", "hredgan_w", "seq2bf", "transformer", "vhred", "hred_no_attention", "seq2seq"
SYSTEMS = "hred", "recommended", *VARIANTS, "hredgan_u", *_ALONE
_RANKED = "hred", "recommended"


class Entry(NamedTuple):
    corpus: str
    system: str  # the name of a file in configs/results
    seed: int = 0

    @property
    def trunk(self) -> Entry | None:
        """The entry whose likelihood stretch gives the same generator as this one's would."""
        if self.system in _ALONE:
            return None
        noisy = "_gau" in self.system or self.system == "hredgan_u"
        return self._replace(system="aboots_w_gau" if noisy else "recommended")


def entries() -> list[Entry]:
    first, *others = CORPORA
    return [
        *(Entry(corpus, system) for corpus in others for system in MAIN),
        *(Entry(first, system) for system in reversed(SYSTEMS)),
        *(Entry(first, system, seed) for seed in SEEDS[1:] for system in MAIN),
    ]


@dataclasses.dataclass(frozen=True)
class Field:
    corpora: Path
    work_dir: Path
    steps: int
    extra_flags: tuple[str, ...] = ()

    def folder(self, entry: Entry, kind: str = "runs") -> Path:
        return self.work_dir / str(self.steps) / kind / entry.corpus / f"{entry.system}-{entry.seed}"

    def flags(self, entry: Entry, kind: str = "runs") -> dict[str, Any]:
        files = [f"--flagfile={cli.CONFIGS / 'results' / name}.flags" for name in ("common", entry.system)]
        own = {"data": str(self.corpora / entry.corpus), "run_dir": str(self.folder(entry, kind)), "seed": entry.seed}
        return cli.parse([*files, *self.extra_flags], *GROUPS) | own | _only_the_last(self.steps)

    def answers(self, entry: Entry) -> dict[str, Answers] | None:
        """By decoding; None if the entry has not been finished."""
        path = self.folder(entry) / "answers.json"
        if not path.exists():
            return None
        return {decoding: Answers(**fields) for decoding, fields in json.loads(path.read_bytes()).items()}

    def grow(self, trunk: Entry) -> None:
        """Trains the likelihood stretch that several entries share."""
        with Run.claim(self.flags(trunk, "trunks")) as run:
            _train_until(_trainer(run), int(self.steps * run.flags["likelihood_share"]))

    def train(self, entry: Entry) -> Run:
        with Run.claim(self.flags(entry)) as run:
            trainer = _trainer(run)
            if entry.trunk and not trainer.state.step:
                _branch(trainer, Run.open(self.folder(entry.trunk, "trunks")))
            trainer.train()
        return run

    def finish(self, entry: Entry) -> None:
        run = self.train(entry)
        settings = EvaluationSettings(decoding="greedy")
        examples, _ = find_examples([run.data], settings)
        with _exported(run, candidates=1, preview=False) as model:
            found = {"greedy": answer(model, examples, settings)}
            found["sample"] = Answers(*write_replies(model, examples, EvaluationSettings(decoding="sample")))
        if entry.system in _RANKED and entry.seed == SEEDS[0]:
            with _exported(run) as model:
                found["serving_default"] = Answers(*write_replies(model, examples, EvaluationSettings()))
        with replacing(run.path / "answers.json") as draft:
            draft.write_text(json.dumps({decoding: dataclasses.asdict(own) for decoding, own in found.items()}))


def _only_the_last(steps: int) -> dict[str, int]:
    """Every system is judged after the same step, not at its own best."""
    return {"max_steps": steps, "checkpoint_steps": steps}


def _trainer(run: Run) -> Any:
    start_tensorflow()
    from tf_dialog.training.cluster import Cluster
    from tf_dialog.training.trainer import Trainer

    return Trainer(run, Cluster())


def _train_until(trainer: Any, step: int) -> None:
    import keras

    def stop_there(batch: int, logs: Any) -> None:
        trainer.model.stop_training = trainer.state.step >= step

    if trainer.state.step < step:
        trainer.train([keras.callbacks.LambdaCallback(on_train_batch_end=stop_there)])


def _branch(trainer: Any, trunk: Run) -> None:
    """Goes on from the trunk's last checkpoint, with every weight and moment that the two share."""
    from tf_dialog.models.weights import assign, fitting, named_variables

    latest = trunk.checkpoints.latest()
    assert latest is not None
    assign(fitting(named_variables(trainer.model), latest.arrays), latest.arrays)
    trainer.state.step = latest.state["step"]


def _exported(run: Run, **decoding: Any) -> Any:
    from tf_dialog.exporting.inference import InferenceModel

    served = InferenceModel(run, DecodingSettings.from_dict(run.flags | decoding))
    return tf_dialog.load(served.export_best(run.export_dir)["export"])
