"""What `--data` names -> its files, paired up and sorted into splits."""

import dataclasses
import functools
import glob
import hashlib
import importlib.resources
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from tf_dialog.data.files import DAMAGED, File
from tf_dialog.errors import UserError
from tf_dialog.storage import PARTIAL

BUILT_IN = "chitchat"
_SPLIT_WORDS = {"test": {"test"}, "validation": {"validation", "valid", "val", "dev"}}
# A word in the name of the first file of a pair -> the words that may stand in its place in the second's.
_PARTNER_WORDS = {
    "conversations": ["lines"],
    **dict.fromkeys(["src", "source", "sources"], ("tgt", "trg", "target", "targets")),
    **dict.fromkeys(
        ["post", "posts", "query", "queries", "question", "questions", "context", "contexts", "prompt", "prompts"],
        ("response", "responses", "reply", "replies", "answer", "answers"),
    ),
    **{"input": ["output"], "inputs": ["outputs"], "enc": ["dec"], "from": ["to"]},
}
_CLUTTER = re.compile(
    r"(^|/)(\.|~\$|__macosx/)|(^|/)(readme|licen[cs]e)[^/]*$"
    r"|\.(md|pdf|py|ini|db|png|jpe?g|gif|webp|heic|svg|tgs|mp[34]|m4a|mov|webm|opus|ogg|aac|wav|vcf|partial)$"
)
# A corpus's or an export's telling file -> the files beside it that hold no dialogues.
_METADATA = {
    "utterances": "conversations corpus index speakers users",
    "movie_lines": "movie_characters_metadata movie_titles_metadata raw_script_urls",
    "channels": "channels users org_users dms mpims groups canvases lists integration_logs huddle_transcripts"
    " file_conversations content_flags",
    "conversations": "user users projects memories message_feedback model_comparisons shared_conversations sora"
    " user_settings export_manifest",
}
# The names that chat apps give their exports. Around those, a "dev" or a "test" is a channel or a person.
_EXPORTED = re.compile(
    r"(^|/)(\d{4}-\d\d-\d\d\.json|message_\d+\.json|result\.json|_chat\.txt|[^/]*whatsapp[^/]*\.txt)$"
)


def find(source: str, encoding: str = "utf-8") -> dict[str, list[File]]:
    """The files by role: "train" always, and "validation", "test" or "other" where there are any."""
    files = [file for path in _paths(source) for file in _unpack(path, encoding)]
    if len(files) == 1:
        return {"train": files}
    root = os.path.commonpath([file.name for file in files]) if files else ""
    metadata = {(f.name.parent, stem) for f in files for stem in _METADATA.get(f.name.stem, "").split()}
    rosters = {file.name.parent: file for file in files if file.name.name == "users.json"}
    roles: dict[str, list[File]] = {}
    for file in _pair(files):
        name = file.name.relative_to(root).as_posix()
        words = set(re.findall("[a-z]+", name))
        if is_exported(file):
            words, file = set(), dataclasses.replace(file, roster=rosters.get(file.name.parent.parent))
        role = next((split for split, names in _SPLIT_WORDS.items() if words & names), "train")
        other = _CLUTTER.search(name) or (file.name.parent, file.name.stem) in metadata
        roles.setdefault("other" if other else role, []).append(file)
    if "train" not in roles:  # With nothing to hold them out from, they are simply the data.
        roles["train"] = roles.pop("validation", []) + roles.pop("test", [])
    if not roles["train"]:
        raise UserError(f"{source}: holds no data files.")
    return roles


def is_exported(file: File) -> bool:
    return bool(_EXPORTED.search(file.name.as_posix()))


def fingerprint(source: str) -> str:
    """A digest of the content of what `source` names, wherever it lies."""
    digest, roles = hashlib.sha256(), find(source)
    for role in ("train", "validation", "test"):
        for part in (part for file in roles.get(role, []) for part in file.parts):
            with part.binary() as stream:
                digest.update(role.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def includes(source: str, path: Path) -> bool:
    """Whether a file at `path` is, or once written would be, among those that `source` names."""
    name, target = os.path.expanduser(source), path.resolve()  # noqa: PTH111
    if path.exists() and any(map(path.samefile, _paths(source))):
        return True
    return source != BUILT_IN and any(
        place.full_match(str(Path(name).resolve())) for place in (target, *target.parents)
    )


def _paths(source: str) -> list[Path]:
    if source == BUILT_IN:
        return [Path(str(importlib.resources.files("chitchat_dataset") / "dataset.json"))]
    name = os.path.expanduser(source)  # noqa: PTH111 (Path's raises for an unknown user)
    matches = [name] if name and Path(name).exists() else glob.glob(name, recursive=True)  # noqa: PTH207
    if not matches:
        raise UserError(f"{source!r}: no such file or folder. Give a path, a glob, or {BUILT_IN}.")
    found = {path for match in map(Path, matches) for path in (match, *match.rglob("*"))}
    return _outside_runs(sorted(path for path in found if path.is_file()), Path(name))


def _outside_runs(paths: list[Path], source: Path) -> list[Path]:
    """A run directory is not data, unless `source` itself points into it."""
    folders = {folder for path in paths for folder in path.parents} - {source, *source.parents}
    runs = {folder for folder in folders if _is_run(folder)}
    return [path for path in paths if runs.isdisjoint(path.parents)]


def _is_run(folder: Path) -> bool:
    record = folder / "run.json"
    if not record.is_file():
        return record.with_name(record.name + PARTIAL).exists()
    with record.open("rb") as file:
        return b'"flags"' in file.read(1000) or (folder / "checkpoints").is_dir()


def _unpack(path: Path, encoding: str) -> list[File]:
    if path.suffix.lower() != ".zip":
        return [File(path, lambda: path.open("rb"), encoding)]
    try:
        archive = zipfile.ZipFile(path)
    except DAMAGED as error:
        raise UserError(f"{path}: cannot be read: {error}.") from None
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise UserError(f"{path}: has a password. Unpack it first.")
    names = sorted(name for name in archive.namelist() if not name.endswith("/"))
    return [File(path / name.lstrip("/"), functools.partial(archive.open, name), encoding) for name in names]


def _pair(files: list[File]) -> list[File]:
    """Makes one of each two files whose names differ as `a.src` and `a.tgt` do."""
    by_name = {str(file.name): file for file in files}
    partners = {file: by_name[name] for file in files for name in _partner_names(file) if name in by_name}
    seconds = set(partners.values())
    return [dataclasses.replace(file, partner=partners.get(file)) for file in files if file not in seconds]


def _partner_names(file: File) -> Iterator[str]:
    name = file.name.name
    for word in re.finditer("[a-z]+", name):
        for other in _PARTNER_WORDS.get(word[0], ()):
            yield str(file.name.with_name(name[: word.start()] + other + name[word.end() :]))
