"""The run directory. Nothing here needs TensorFlow, so that a bad flag or file is reported at once."""

import contextlib
import dataclasses
import functools
import glob
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_dialog.data.approved import read_approved
from tf_dialog.data.exclusion import read_exclusions
from tf_dialog.data.preparation import Prepared, prepare
from tf_dialog.data.privacy.masking import masking
from tf_dialog.data.privacy.settings import PrivacySettings
from tf_dialog.data.reading import fingerprint, read_dialogues
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.data.sources import BUILT_IN, find
from tf_dialog.errors import UserError
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.models.schedule import Schedule, ScheduleState
from tf_dialog.models.settings import DIALOGUE_MODELS, KEYWORD_MODELS, DeviceSettings, ModelSettings, OptimizerSettings
from tf_dialog.permissions import as_private_as
from tf_dialog.pretrained.base import Base, Bases
from tf_dialog.pretrained.fetching import fetch
from tf_dialog.replying.settings import MOST_TOKENS, DecodingSettings
from tf_dialog.runs import pretraining
from tf_dialog.runs.adoption import REVISION, finish_adoption
from tf_dialog.runs.checkpoints import Checkpoints
from tf_dialog.runs.lengths import fit_turn_tokens
from tf_dialog.runs.migration import FORMAT, migrate
from tf_dialog.runs.pretraining import PretrainedSettings
from tf_dialog.runs.records import check_flags, damaged, read_record, write_record
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.settings import Settings
from tf_dialog.storage import PARTIAL, locked, replacing
from tf_dialog.text.byte_level import ByteTokenizer
from tf_dialog.text.tokenizer import Tokenizer, TokenizerSettings

if TYPE_CHECKING:
    from tf_dialog.keywords.table import KeywordTable

_LASTING_GROUPS = (
    ReadSettings,
    PrivacySettings,
    SplitSettings,
    PretrainedSettings,
    TokenizerSettings,
    ModelSettings,
    KeywordSettings,
)
GROUPS = TrainingSettings, *_LASTING_GROUPS, OptimizerSettings, DeviceSettings, DecodingSettings
# What cannot change once a run has begun. Files are compared by content, not by name.
_LASTING = {f.name for group in _LASTING_GROUPS for f in dataclasses.fields(group)} | {
    "seed",
    "batch_size",
    "optimizer",
    "init_from",
}
_FILES = "data", "validation_data", "test_data", "keyword_data", "keyword_terms", "keep", "hide"
_PATHS = *_FILES, "init_from"
# What a run takes over from its --init_from.
_INHERITED = (
    *("tokenizer", "vocab_size", "width", "layers", "attention", "tied", "residual", "copy", "recall"),
    *("embedding_scale", "normalize_turns", "subtract_input", "tuned_share", "pretrained", "encoder"),
)
_ALWAYS_STORED = {"data", "model", "width", "layers", "tokenizer", "seed"}
BASES = "pretrained", "encoder"  # flags, and the folders that hold what they name
RECORD = "run.json"


@dataclasses.dataclass(frozen=True)
class Run:
    path: Path
    flags: dict[str, Any]
    fingerprints: dict[str, str]  # of the files that the flags name; none until they have been read
    given: frozenset[str]  # the flags that `train` was given; the rest are defaults, or were fitted to the data

    @classmethod
    def open(cls, path: Path) -> Run:
        file = path / RECORD
        if not file.exists():
            raise UserError(f"{path} is not a run directory. Give the --run_dir that `train` was given.")
        if read_record(file, format=int)["format"] > FORMAT:
            raise UserError(f"{path} was written by a newer tf_dialog; upgrade to open it.")
        record = read_record(file, flags=dict, fingerprints=dict, given=list | None)
        if not record["flags"].keys() >= _ALWAYS_STORED:
            raise damaged(file)
        check_flags(file, record["flags"], GROUPS)
        flags = _complete(migrate(record["flags"], record["format"]) | {"run_dir": str(path)})
        fingerprints = record["fingerprints"] and dict.fromkeys(_FILES, "") | record["fingerprints"]
        return cls(path, flags, fingerprints, frozenset(map(str, record.get("given", flags))))

    @classmethod
    @contextlib.contextmanager
    def claim(cls, given: Mapping[str, Any]) -> Iterator[Run]:
        """Starts or resumes the run that the flags name, prepares its data, and keeps other trainers out.

        Until the block ends, new files are no more readable than the data.
        """
        given = _normalised(given)
        path = Path(TrainingSettings.from_dict(given).run_dir)
        records = [Path(folder, RECORD) for folder in (path, given.get("init_from")) if folder]
        with as_private_as([*records, *source_files(*(given.get(name, "") for name in _FILES))], path):
            path.mkdir(parents=True, exist_ok=True)
            with locked(path, f"another trainer is using {path}. Stop it, or give another --run_dir."):
                finish_adoption(path)
                yield cls.open(path)._resume(given) if (path / RECORD).exists() else cls._start(path, given)

    @classmethod
    def _start(cls, path: Path, given: Mapping[str, Any]) -> Run:
        if any(child.suffix != PARTIAL for child in path.iterdir()):
            raise UserError(f"--run_dir={path} holds other files. Give a new or empty folder.")
        run = cls(path, _complete({**_inherited(given), **given, "run_dir": str(path)}), {}, frozenset(given))
        run._store()  # before anything slow, so that a kill cannot lose what was asked for
        try:
            run._keep_approved(given)
            run = dataclasses.replace(run, fingerprints=_fingerprints(run.flags))
            run._store()
            run._prepare()
        except UserError:  # The data was refused, so there is no run, and other flags can be tried here.
            for folder in "data", *BASES:
                shutil.rmtree(path / folder, ignore_errors=True)
            run._approved_file.unlink(missing_ok=True)
            run.record_file.unlink()
            raise
        return run._with_fitted_settings()

    def check_unchanged(self, given: Mapping[str, Any]) -> Run:
        """The run with these flags. Raises if one of them cannot change."""
        flags = _complete({**self.flags, **given, "run_dir": str(self.path)})
        fingerprints = self.fingerprints | _fingerprints(given if self._is_prepared else flags)
        run = Run(self.path, flags, fingerprints, self.given | set(given))
        if differences := run._differences(self):
            raise UserError(
                f"{self.path} was trained with {differences}. Give a new --run_dir, perhaps with --init_from."
            )
        return run

    def _resume(self, given: Mapping[str, Any]) -> Run:
        if self.checkpoints.steps() and not (self.path / "data").exists():
            raise damaged(self.path / "data")
        run = self.check_unchanged(given)
        flags = run.flags
        # Repeating the first command changes nothing, and so must not undo what `export` has set since.
        changes = {name: flags[name] for name in given if name not in self.given or flags[name] != self.flags[name]}
        if self.report_file.exists():
            current = self.decoding_flags()
            same = DecodingSettings.from_dict(current | changes) == DecodingSettings.from_dict(current)
            if same and not (changes and run._has_steps_left()):
                return self
            self.checkpoints.best()  # Raises if there is nothing to go on from.
            self.report_file.unlink()
        self.keep_decoding(changes)
        run._store()
        run._prepare()
        return run._with_fitted_settings()

    def settings[S: Settings](self, group: type[S]) -> S:
        return group.from_dict(self.flags)

    @functools.cached_property
    def data(self) -> Prepared:
        try:
            return Prepared(self.path / "data")
        except ValueError, LookupError, TypeError, EOFError, RuntimeError:
            raise damaged(self.path / "data") from None

    @property
    def bases(self) -> Bases:
        try:
            return Bases(*(Base.open(self.path / name) if (self.path / name).exists() else None for name in BASES))
        except ValueError, FileNotFoundError:
            raise damaged(self.path / BASES[0]) from None

    @property
    def sources(self) -> dict[str, dict[str, str] | None]:
        """For `pretrained` and `encoder`, the name and revision of what was used."""
        return {name: base.source if base else None for name, base in zip(BASES, self.bases, strict=True)}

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

    @property
    def record_file(self) -> Path:
        """Written first. It is as private as the run's data."""
        return self.path / RECORD

    def report(self) -> dict[str, Any]:
        return read_record(self.report_file, steps=int, best_step=int, minutes=int | float)

    def write_report(self, report: Mapping[str, Any]) -> None:
        write_record(self.report_file, report)

    def decoding_flags(self) -> dict[str, Any]:
        """Those of the last export, which the next one keeps."""
        kept = read_record(self._decoding_file) if self._decoding_file.exists() else {}
        check_flags(self._decoding_file, kept, [DecodingSettings])
        return dataclasses.asdict(DecodingSettings.from_dict(self.flags | kept))

    def keep_decoding(self, changes: Mapping[str, Any]) -> None:
        """Stores the decoding flags among `changes` for later versions."""
        current = self.decoding_flags()
        self._keep_approved(changes)
        if (changed := dataclasses.asdict(DecodingSettings.from_dict(current | dict(changes)))) != current:
            with as_private_as([self.record_file], self._decoding_file):
                write_record(self._decoding_file, changed)

    def approved_replies(self, changes: Mapping[str, Any]) -> list[str]:
        """From the file that `changes` name, or else the run's copy of the last one."""
        if "approved_replies" in changes or not self._approved_file.exists():
            replies = read_approved(changes.get("approved_replies", ""))
        else:
            replies = read_record(self._approved_file, replies=list)["replies"]
        if changes.get("only_approved", self.decoding_flags()["only_approved"]) and not replies:
            raise UserError("--only_approved needs --approved_replies=FILE.")
        return replies

    def revised(self, flags: Mapping[str, Any]) -> Run:
        """The run in the folder `REVISION`, whose data must be there. It decodes as this one does."""
        run = Run(
            self.path / REVISION,
            _complete(self.flags | self.decoding_flags() | dict(flags)),
            self.fingerprints,
            self.given,
        )
        run._store()
        run._prepare()
        if replies := self.approved_replies(flags):
            write_record(run._approved_file, {"replies": replies})
        return run

    def _keep_approved(self, changes: Mapping[str, Any]) -> None:
        replies = self.approved_replies(changes)
        if "approved_replies" in changes:
            with as_private_as([self.record_file], self._approved_file):
                write_record(self._approved_file, {"replies": replies})

    @property
    def _approved_file(self) -> Path:
        return self.path / "approved.json"

    @property
    def _decoding_file(self) -> Path:
        """Apart from run.json, since `export` may write it while a trainer has the run."""
        return self.path / "decoding.json"

    @property
    def _keywords_file(self) -> Path:
        return self.path / "keywords.npz"

    @property
    def _is_prepared(self) -> bool:
        return (self._keywords_file if self.flags["model"] in KEYWORD_MODELS else self.path / "data").exists()

    def _store(self) -> None:
        record = {"format": FORMAT, "flags": self.flags, "fingerprints": self.fingerprints, "given": sorted(self.given)}
        write_record(self.record_file, record)

    def _has_steps_left(self) -> bool:
        """Whether these flags' limits lie beyond where the finished run stopped."""
        schedule = Schedule(self.settings(TrainingSettings), self.data.summary["replies"]["train"])
        report = self.report()
        state = ScheduleState(report["steps"], 60 * report["minutes"])
        if not schedule.finished(state):  # Only a checkpoint knows whether patience ran out.
            state.stale = (self.checkpoints.latest() or self.checkpoints.best()).state["stale"]
        return not schedule.finished(state)

    def _with_fitted_settings(self) -> Run:
        """Settings that were not given follow the data and the generator. From the first checkpoint on, they stay."""
        if self.checkpoints.steps():
            return self
        flags, corpus, pretrained = dict(self.flags), self.data.corpus("train"), bool(self.bases.generator)
        if pretrained:
            flags |= {name: value for name, value in pretraining.DEFAULTS.items() if name not in self.given}
        wanted = flags["read_facts"] if "read_facts" in self.given else pretrained or bool(corpus.fact_tokens.size)
        flags["read_facts"] = wanted and flags["model"] in DIALOGUE_MODELS
        if "max_turn_tokens" not in self.given:
            flags["max_turn_tokens"] = fit_turn_tokens(corpus.with_facts() if flags["read_facts"] else corpus)
        if "max_tokens" not in self.given:
            flags["max_tokens"] = min(flags["max_turn_tokens"], MOST_TOKENS)
        run = dataclasses.replace(self, flags=flags)
        run._store()
        return run

    def _prepare(self) -> None:
        read, keywords = self.settings(ReadSettings), self.settings(KeywordSettings)
        privacy = self.settings(PrivacySettings)
        if not (self.path / "data").exists():
            tokenizer = Run.open(Path(self.flags["init_from"])).data.tokenizer if self.flags["init_from"] else None
            split, tokens = self.settings(SplitSettings), self.settings(TokenizerSettings)
            prepare(
                self.path / "data",
                read,
                split,
                tokens,
                tokenizer,
                privacy,
                self._fetch_bases,
                read_exclusions(self.flags["exclude"]),
            )
        if self.flags["model"] in KEYWORD_MODELS and not self._keywords_file.exists():
            from tf_dialog.keywords.table import count_keywords

            with contextlib.ExitStack() as stack:
                dialogues = self.data.dialogues("train")
                if keywords.keyword_data:
                    other = read_dialogues(dataclasses.replace(read, data=keywords.keyword_data))
                    _, dialogues = stack.enter_context(masking(other, privacy, read.mask))
                table = count_keywords(dialogues, keywords, self.data.tokenizer.can_spell)
            with replacing(self._keywords_file) as draft:
                table.save(draft)

    def _fetch_bases(self, english: bool) -> Tokenizer | None:
        """Copies any pretrained models into the run, which then needs no hub. Gives the generator's tokenizer."""
        if source := self.flags["init_from"]:
            names = {flag: str(Path(source, flag)) for flag in BASES if Path(source, flag).exists()}
            pretraining.choose(self.flags | dict.fromkeys(BASES, pretraining.NONE) | names, (), english)
        else:
            names = pretraining.choose(self.flags, self.given, english)
        for flag, name in names.items():
            if not (self.path / flag).exists():
                fetch(flag, name, self.path / flag)
        return ByteTokenizer.convert(generator.tokenizer) if (generator := self.bases.generator) else None

    def _differences(self, old: Run) -> str:
        settings = [name for name in sorted(_LASTING - set(_PATHS)) if self.flags[name] != old.flags[name]]
        files = [name for name in _PATHS if self._names_other_files(old, name)]
        return "; ".join(
            [f"--{name}={old.flags[name]}, not {self.flags[name]}" for name in settings]
            + [f"other --{name} (then {old.flags[name] or 'none'})" for name in files]
        )

    def _names_other_files(self, old: Run, flag: str) -> bool:
        """By content where that is known, and else by place, unless what was there has been moved."""
        if flag in old.fingerprints:
            return self.fingerprints[flag] != old.fingerprints[flag]
        now, then = _absolute(self.flags[flag]), _absolute(old.flags[flag])
        if {now, then} & {"", BUILT_IN}:
            return now != then
        return Path(then).exists() and Path(now).resolve() != Path(then).resolve()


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


def _normalised(given: Mapping[str, Any]) -> dict[str, Any]:
    """The given flags as they are stored: checked, and with paths that mean the same from any folder."""
    flags = _complete(given)
    return {
        name: _absolute(flags[name]) if name in (*_PATHS, "exclude") else flags[name] for name in flags if name in given
    }


def _absolute(source: str) -> str:
    """A link keeps its own name, which may tell the format, and a glob stays a glob."""
    if source in ("", BUILT_IN):
        return source
    here = str(Path.cwd())
    return str(Path(here if Path(source).exists() else glob.escape(here), source))


def _fingerprints(flags: Mapping[str, Any]) -> dict[str, str]:
    return {name: flags[name] and fingerprint(flags[name]) for name in _FILES if name in flags}


def source_files(*sources: str) -> list[Path]:
    """The users' files that flags such as --data name."""
    roles = (role for source in set(sources) - {"", BUILT_IN} for role in find(source).items())
    return [Path(part.path) for name, files in roles if name != "other" for file in files for part in file.parts]
