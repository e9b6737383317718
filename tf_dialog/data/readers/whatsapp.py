"""WhatsApp's "Export chat" text, from Android or iOS, with any locale's dates."""

import contextlib
import datetime
import functools
import re
from collections.abc import Iterator

from tf_dialog.data.files import MAX_RECORD, TOO_LONG, File
from tf_dialog.data.readers import flags
from tf_dialog.data.readers.clock import DAY
from tf_dialog.data.readers.message import Conversation, Conversations, Message, as_message
from tf_dialog.data.readers.sittings import sittings
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

_MARKS = "\ufeff\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"  # of the direction of writing
_DATE = (
    r"\d{1,4}\u200f?[./年-] ?\d\d?\u200f?[./月-] ?\d{1,4}[.日]?|\d\d?\.?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,9} \d\d?, \d{4}"
)
_TIME = r"[^\d\n\]]{0,16}\d\d?[:.h]\d\d(?:[:.]\d\d)?[^\d\n\]:-]{0,14}?"
# A message's line begins in one of these ways, and a file keeps to one.
_STYLES = [
    re.compile(rf"\n[{_MARKS}]*{opening}{stamp}{closing}")
    for stamp in (rf"(?P<date>{_DATE})(?P<time>{_TIME})", rf"(?P<time>{_TIME})[, ]+(?P<date>{_DATE})")
    for opening, closing in ((rf"\[[{_MARKS}]*", r"\] "), ("", " [-–] "), ("", ": "))
]
_AFTERNOON = re.compile(
    r"(?i)p\.?\s?m|nachm|abends|tarde|noche|noite|下午|晚上|傍晚|午後|오후|م|ös|μ\.?μ|ch\b|ip\.|अपराह्न|शाम|रात"
)
_MORNING = re.compile(r"(?i)a\.?\s?m|vorm|nachts|madrugada|上午|凌晨|午前|오전|ص|öö|π\.?μ|sa\b|ap\.|पूर्वाह्न")
_NO_NAME = re.compile(r"[\n\"“”„«]|.{50}|\s(changed|created|added|removed|pinned)\s")
_LOG_LEVEL = re.compile(r"\b(DEBUG|INFO|WARN|WARNING|ERROR|TRACE|FATAL|CRITICAL)\b")
_ATTACHED = re.compile(r"\u200e?[^\n]{1,120}\.\w{2,5} \([^\n()]{4,30}\)(?=\n|$)")
_APP_FILE = re.compile(
    r"(?i)\u200e|[A-Z]{3}-\d{8}-WA"
    r"|.*\((file attached|Datei angehängt|archivo adjunto|fichier joint|arquivo anexado|file allegato)\)"
)
_ADDED_BY_THE_APP = re.compile(
    r"\s*(\u200e<[^<>\n]+>|\u200e[^\u200e\n]{3,30}"
    r"|<[^<>\n]*(edit|bearbeitet|modifi|bewerkt|измен|düzenlen|编辑|編輯|編集)[^<>\n]*>)$"
)
_PLACEHOLDERS = re.compile(
    r"(?s)(?P<media><[^<>\n=/]*(?:\w [^\W\d]|[^\x00-\x7f])[^<>\n=/]*>"
    r"|null|(live )?location(: https://\S+| shared)|POLL:\n.*)"
    r"|(?P<notice>Missed (group )?(voice|video) call|Waiting for this message.*|Messages and calls are end-to-end.*)"
    r"|(Diese Nachricht wurde|Du hast diese Nachricht) gelöscht\.?|(Se eliminó|Eliminaste) este mensaje\.?"
    r"|Este mensaje fue eliminado\.?|(Ce message a été supprimé|Vous avez supprimé ce message)\.?"
    r"|(Mensagem apagada|(Esta|Essa) mensagem foi apagada|(Você apagou|Apagou) (esta|essa) mensagem)\.?"
    r"|(Questo messaggio è stato eliminato|Hai eliminato questo messaggio)\.?"
    r"|(Dit bericht is|(U|Je) hebt dit bericht) verwijderd\.?"
    r"|(Данное сообщение удалено|Вы удалили (данное|это) сообщение)\.?"
    r"|Bu mesajı? (silindi|sildiniz)\.?|(Pesan ini (telah )?dihapus|Anda menghapus pesan ini)\.?"
)


def is_whatsapp(head: str) -> bool:
    if not (style := _style(head := head.replace("\xa0", " "))):
        return False
    names = [text.partition(": ")[0] for text in style.split("\n" + head)[3::3] if ": " in text.partition("\n")[0]]
    return 2 * sum(bool(_name(name)) and not _LOG_LEVEL.search(name) for name in names) > len(names)


def read_whatsapp(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """The file's order is right, so the times serve only to find the silences."""
    name = file.path.parent.stem if file.name.name == "_chat.txt" else file.path.stem
    for messages in sittings(_messages(file, tally), 3600 * settings.silence_hours, None):
        yield Conversation(messages, name)


def _messages(file: File, tally: Tally) -> Iterator[Message]:
    last, day = "", 1e9  # Any day will do for the first.
    for date, time, line in _entries(file):
        if date != last:
            day += DAY * _days_between(last, date)
            last = date
        name, colon, text = line.partition(": ")
        speaker = _name(name) if colon else ""
        text, why = _said(text.rstrip()) if speaker else ("", flags.NOTICE)
        if why:
            tally.dropped[why] += 1
        else:
            yield as_message((speaker, text, None, "", day + _seconds(time), ""))


def _entries(file: File) -> Iterator[tuple[str, str, str]]:
    """Each message's date, time and the rest, which may be several lines."""
    if not (style := _style(file.head.replace("\xa0", " "))):
        raise file.error("does not begin with a date and a time, as WhatsApp's exports do.")
    date, time = style.groupindex["date"], style.groupindex["time"]
    last = ("", "", "")
    with file.text() as text:
        while chunk := text.read(1 << 20) + text.readline(MAX_RECORD):
            parts = style.split("\n" + chunk.replace("\xa0", " ").removesuffix("\n"))
            if len(last[2]) + len(parts[0]) > MAX_RECORD:
                raise file.error(f"the message of {last[0]} {TOO_LONG}.")
            entries = [(*last[:2], last[2] + parts[0]), *zip(parts[date::3], parts[time::3], parts[3::3], strict=True)]
            last = entries.pop()
            yield from entries[0 if entries and entries[0][0] else 1 :]
    yield last


def _style(head: str) -> re.Pattern[str] | None:
    """Whichever begins the most lines, if one of them is among the first few."""
    start = "\n" + "\n".join(head.lstrip().split("\n", 5)[:5])
    return max(
        (style for style in _STYLES if style.search(start)), key=lambda s: len(s.findall("\n" + head)), default=None
    )


@functools.lru_cache(4096)
def _name(text: str) -> str:
    """Empty if the text before the colon is a part of a notice."""
    return "" if _NO_NAME.search(text) else re.sub(f"[{_MARKS}]", "", text).lstrip("~").strip()


def _said(text: str) -> tuple[str, str]:
    """The text without what the app added to it, or else why it is dropped."""
    if text.endswith(">") or "\u200e" in text:
        if text.lstrip("\u200f").startswith("\u200e") and not _ATTACHED.match(text):  # iOS marks all its own texts.
            return "", flags.placeholder(text.strip(_MARKS)) or (flags.MEDIA if text.endswith(">") else flags.NOTICE)
        text = _ADDED_BY_THE_APP.sub("", text) or text
    if " (" in text and (attached := _ATTACHED.match(text)) and _APP_FILE.match(attached[0]):
        return text[attached.end() :], "" if text[attached.end() :] else flags.MEDIA
    if match := _PLACEHOLDERS.fullmatch(text.strip("\u200f")):
        return "", flags.MEDIA if match["media"] else flags.NOTICE if match["notice"] else flags.DELETED
    return text, flags.placeholder(text)


@functools.lru_cache(1 << 17)
def _seconds(time: str) -> int:
    """Into the day."""
    hour, minute = map(int, re.findall(r"\d+", time)[:2])
    if _AFTERNOON.search(time):
        hour = hour % 12 + 12
    elif _MORNING.search(time):
        hour %= 12
    return 3600 * hour + 60 * minute


def _days_between(earlier: str, later: str) -> int:
    """The fewest that any order of year, month and day allows, since only a short silence can be in doubt."""
    gaps = [b - a for a, b in zip(_ordinals(earlier), _ordinals(later), strict=True) if a and b and b >= a]
    return min(gaps, default=2)


def _ordinals(date: str) -> list[int]:
    numbers = [int(number) for number in re.findall(r"\d+", date)]
    if len(numbers) == 2:  # The month is a word.
        return [numbers[0]] * 3
    days = [0, 0, 0]
    for i, (year, month, day) in enumerate(((2, 0, 1), (2, 1, 0), (0, 1, 2)) if numbers else ()):
        with contextlib.suppress(ValueError):
            days[i] = datetime.date(2000 + numbers[year] % 400, numbers[month], numbers[day]).toordinal()
    return days
