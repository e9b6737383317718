"""Which reader a file needs."""

import re
from collections.abc import Callable

from tf_dialog.data.files import File
from tf_dialog.data.readers import cornell, parquet, records, spreadsheets, tables, text, whatsapp
from tf_dialog.data.readers.columns import flagged
from tf_dialog.data.readers.lookalikes import lookalike
from tf_dialog.data.readers.message import Conversations
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

READERS: dict[str, Callable[[File, ReadSettings, Tally], Conversations]] = {
    "json": records.read_json,
    "table": tables.read_table,
    "excel": spreadsheets.read_workbook,
    "parquet": parquet.read_parquet,
    "whatsapp": whatsapp.read_whatsapp,
    "eou": text.read_eou,
    "text": text.read_blocks,
    "parallel": text.read_parallel,
    "parlai": text.read_parlai,
    "cornell": cornell.read_cornell,
}
_BINARY = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    ".parquet": "parquet",
    ".pq": "parquet",
}
_NOT_READ = {
    ".numbers": "Export it as Excel or CSV.",
    **dict.fromkeys((".arrow", ".pkl", ".sqlite"), "Save it as JSON Lines."),
    **dict.fromkeys((".docx", ".doc", ".rtf", ".pdf"), "Save it as plain text."),
    **dict.fromkeys((".tar", ".tgz", ".zst", ".7z", ".rar", ".zip"), "Unpack it first."),
}
_LONGEST_LONE_DIALOGUE = 100  # lines; a longer text without a blank line is more likely something else


def recognise(file: File, settings: ReadSettings) -> str:
    suffix = file.name.suffix
    if suffix in _NOT_READ:
        raise file.unrecognised(f"{suffix} files are not read. {_NOT_READ[suffix]}")
    if suffix in _BINARY or settings.format in _BINARY.values():
        return _BINARY.get(suffix, settings.format)
    head = file.head.strip()
    if settings.format != "auto":
        return settings.format
    lines = head.split("\n")
    if cornell.SEPARATOR in lines[0]:
        return "cornell"
    if file.partner:
        return "parallel"
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'(\[\s*)*(\{\s*"[^"]*"\s*:|\[\s*"[^\n]*"\s*[,\]])', head):
        return "json"
    if re.search(r"(^|\t)text:", lines[0]) and re.search(r"(^|\t|_)(labels|episode_done):", head):
        return "parlai"
    if suffix not in (".csv", ".tsv") and whatsapp.is_whatsapp(head):
        return "whatsapp"
    if head and (suffix in (".csv", ".tsv") or flagged(settings) or tables.has_header(file, settings)):
        return "table"
    if "__eou__" in head or "__eot__" in head:
        return "eou"
    if problem := lookalike(head, suffix):
        raise file.unrecognised(problem)
    if 2 * sum(bool(re.search(r"[^\s:] *\t", line)) for line in lines) > sum(map(bool, lines)):
        return "table"
    if len(lines) > _LONGEST_LONE_DIALOGUE and all(map(str.strip, lines)):
        raise file.unrecognised(
            "has no blank lines, __eou__ marks or header to tell its format by. Give --format=text for a turn a line "
            "or, if it is one of two parallel files, a folder with both, named like a.src and a.tgt."
        )
    return "text"
