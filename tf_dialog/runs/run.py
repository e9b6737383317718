"""The run directory. Nothing here needs TensorFlow, so that a bad flag or file is reported at once."""

import contextlib
import dataclasses
import functools
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_dialog.data.masking import masked
from tf_dialog.data.preparation import Prepared, prepare
from tf_dialog.data.reading import fingerprint, read_dialogues
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.errors import UserError
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.models.settings import KEYWORD_MODELS, DeviceSettings, ModelSettings, OptimizerSettings
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.checkpoints import Checkpoints
from tf_dialog.runs.migration import FORMAT, migrate
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.settings import Settings
from tf_dialog.storage import PARTIAL, locked, replacing
from tf_dialog.text.tokenizer import TokenizerSettings

if TYPE_CHECKING:
    from tf_dialog.keywords.table import KeywordTable

_LASTING_GROUPS = ReadSettings, SplitSettings, TokenizerSettings, ModelSettings, KeywordSettings
GROUPS = TrainingSettings, *_LASTING_GROUPS, OptimizerSettings, DeviceSettings, DecodingSettings
# What cannot change once a run has a checkpoint. Files are compared by content, not by name.
_LASTING = {f.name for group in _LASTING_GROUPS for f in dataclasses.fields(group)} | {
    "seed",
    "batch_size",
    "optimizer",
    "init_from",
}
_FILES = "data", "validation_data", "test_data", "keyword_data", "keyword_terms"
# What a run takes over from its --init_from.
_INHERITED = "tokenizer", "vocab_size", "width", "layers", "attention", "tied", "residual", "copy", "recall"


@dataclasses.dataclass(frozen=True)
class Run:
    path: Path
    flags: dict[str, Any]
    fingerprints: dict[str, str]  # of the files that the flags name

    @classmethod
    def open(cls, path: Path) -> Run:
        try:
            record = json.loads((path / "run.json").read_bytes())
        except FileNotFoundError, NotADirectoryError:
            raise UserError(f"{path} is not a run directory. Give the --run_dir that `train` was given.") from None
        except ValueError:
            raise UserError(f"{path / 'run.json'} is damaged; restore it from a copy.") from None
        if record["format"] > FORMAT:
            raise UserError(f"{path} was written by a newer tf_dialog; upgrade to open it.")
        return cls(path, _complete(migrate(record["flags"], record["format"])), record["fingerprints"])

    @classmethod
    @contextlib.contextmanager
    def claim(cls, given: Mapping[str, Any]) -> Iterator[Run]:
        """Starts or resumes the run that the flags name, prepares its data, and keeps other trainers out."""
        path = Path(TrainingSettings.from_dict(given).run_dir)
        fingerprints = {name: given[name] and fingerprint(given[name]) for name in _FILES if name in given}
        path.mkdir(parents=True, exist_ok=True)
        with locked(path, f"another trainer is using {path}. Stop it, or give another --run_dir."):
            old = cls.open(path) if (path / "run.json").exists() else None
            if old is None and any(child.suffix != PARTIAL for child in path.iterdir()):
                raise UserError(f"--run_dir={path} holds other files. Give a new or empty folder.")
            if old and (old.checkpoints.steps() or old.export_dir.exists()):
                run = cls(path, _complete({**old.flags, **given}), old.fingerprints | fingerprints)
                if differences := run._differences(old):
                    raise UserError(
                        f"{path} was trained with {differences}. Give a new --run_dir, perhaps with --init_from."
                    )
            else:
                run = cls(path, _complete({**_inherited(given), **given}), dict.fromkeys(_FILES, "") | fingerprints)
                run.fingerprints["data"] = run.fingerprints["data"] or fingerprint(run.flags["data"])
                if old and run._differences(old):  # Nothing was learned yet, so nothing is lost.
                    run._keywords_file.unlink(missing_ok=True)
                    shutil.rmtree(path / "data", ignore_errors=True)
            if run != old:
                run.report_file.unlink(missing_ok=True)
                _write_json(path / "run.json", {"format": FORMAT, "flags": run.flags, "fingerprints": run.fingerprints})
            run._prepare()
            yield run

    def settings[S: Settings](self, group: type[S]) -> S:
        return group.from_dict(self.flags)

    @functools.cached_property
    def data(self) -> Prepared:
        return Prepared(self.path / "data")

    @property
    def keywords(self) -> KeywordTable | None:
        from tf_dialog.keywords.table import KeywordTable

        return KeywordTable.load(self._keywords_file) if self.flags["model"] in KEYWORD_MODELS else None

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path / "checkpoints")

    @property
    def export_dir(self) -> Path:
        return self.path / "export"

    @property
    def report_file(self) -> Path:
        """Written last: a run that has one is finished."""
        return self.path / "report.json"

    def write_report(self, report: Mapping[str, Any]) -> None:
        _write_json(self.report_file, report)

    @property
    def _keywords_file(self) -> Path:
        return self.path / "keywords.npz"

    def _prepare(self) -> None:
        read, keywords = self.settings(ReadSettings), self.settings(KeywordSettings)
        if not (self.path / "data").exists():
            tokenizer = Run.open(Path(self.flags["init_from"])).data.tokenizer if self.flags["init_from"] else None
            prepare(self.path / "data", read, self.settings(SplitSettings), self.settings(TokenizerSettings), tokenizer)
        if self.flags["model"] in KEYWORD_MODELS and not self._keywords_file.exists():
            from tf_dialog.keywords.table import count_keywords

            dialogues = self.data.dialogues("train")
            if keywords.keyword_data:
                dialogues = masked(read_dialogues(dataclasses.replace(read, data=keywords.keyword_data)), read)
            table = count_keywords(dialogues, keywords, self.data.tokenizer.can_spell)
            with replacing(self._keywords_file) as draft:
                table.save(draft)

    def _differences(self, old: Run) -> str:
        settings = [name for name in sorted(_LASTING - set(_FILES)) if self.flags[name] != old.flags[name]]
        files = [name for name in _FILES if self.fingerprints[name] != old.fingerprints[name]]
        return "; ".join(
            [f"--{name}={old.flags[name]}, not {self.flags[name]}" for name in settings]
            + [f"other --{name} (then {old.flags[name] or 'none'})" for name in files]
        )


def _complete(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for group in GROUPS for name, value in dataclasses.asdict(group.from_dict(flags)).items()}


def _inherited(given: Mapping[str, Any]) -> dict[str, Any]:
    if not given.get("init_from"):
        return {}
    source = Run.open(Path(given["init_from"]))
    if not source.checkpoints.steps():
        raise UserError(f"--init_from={source.path} has no checkpoint yet.")
    for name in _INHERITED:
        if given.get(name, source.flags[name]) != source.flags[name]:
            raise UserError(
                f"--init_from={source.path} was trained with --{name}={source.flags[name]}, not {given[name]}."
            )
    return {name: source.flags[name] for name in (*_INHERITED, "model")}


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n")
