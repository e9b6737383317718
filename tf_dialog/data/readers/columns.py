"""Which column of a table, or key of a JSON record, holds what."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from tf_dialog.data.settings import ReadSettings
from tf_dialog.errors import UserError

# The usual names for each role, as `plain` spells them. A name after a bar counts only if none before it is there.
_USUAL = {
    "query": "query question prompt input post source src request usermessage userinput customermessage instruction"
    " 问题 | context user customer human q | message text",
    "reply": "reply response answer completion output target tgt groundtruthutterance botresponse agentresponse"
    " agentreply 回答 答案 回复 | assistant agent bot utterance a",
    "conversation": "conversation conversationid convid dialogue dialogueid dialog dialogid | chat chatid thread"
    " threadid session sessionid ticket ticketid | ticketnumber"
    " ticketno caseid casenumber conversationnumber",
    "channel": "channel channelid channelname room roomid chatname",
    "speaker": "speaker role from | author sender who | speakerid authorid senderid user username userid name"
    " | sendername authorname speakername fromname nick nickname participant interlocutor interlocutorid"
    " createdby | senderrole authorrole speakerrole sendertype authortype speakertype direction",
    "text": "text content utterance value parts messagetext | bodytext plainbody textbody | message body msg | comment"
    " messagebody messagecontent commentbody | caption htmlbody bodyhtml",
    "order": "turn turnid turnindex turnnumber order position seq sequence utteranceidx utteranceindex messageindex"
    " | timestamp datetime createdat created sentat | date | time"
    " | createtime creationtime createddate createdon timestampms"
    " ts sent senttime sentdate postedat unixtime",
    "id": "id | messageid utteranceid tweetid",
    "parent": "replyto inreplyto inresponsetotweetid | inreplytoid inreplytostatusid replytoid parentid parent",
}
_TIERS = {role: [set(tier.split()) for tier in names.split("|")] for role, names in _USUAL.items()}
# Each kind of row, in order of preference: the roles it needs, and those it can use.
_KINDS = {
    "tree": (("id", "parent", "speaker", "text"), ()),
    "message": (("conversation", "speaker", "text"), ("order", "id")),
    "pair": (("query", "reply"), ()),
    "chat": (("speaker", "text"), ("order", "id", "channel")),
}
FLAGS = "--query_column and --reply_column, or --speaker_column, --text_column and any --conversation_column"


class Columns(NamedTuple):
    kind: str
    header: tuple[str, ...]
    places: dict[str, int]  # role -> index in the header

    def __str__(self) -> str:
        return ", ".join(f"{role} = {self.header[place].strip()}" for role, place in self.places.items())


@functools.lru_cache(4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def is_usual(name: str) -> bool:
    return len(name) > 1 and any(plain(name) in tier for tiers in _TIERS.values() for tier in tiers)


def flagged(settings: ReadSettings) -> dict[str, str]:
    """The columns that flags name, by role."""
    return {role: name for role in _USUAL if (name := getattr(settings, f"{role}_column", "")) not in ("", "none")}


def candidates(header: Sequence[str], role: str, settings: ReadSettings, every: bool = False) -> list[int]:
    """The places in `header` that could have this role: those with the best names, or `every` one, best first."""
    names, given = list(map(plain, header)), flagged(settings)
    if role == "order" and settings.order_column == "none":
        return []
    if role in given:
        places = [i for i, name in enumerate(names) if name == plain(given[role])]
        return places or [i for i in range(len(names)) if str(i + 1) == given[role]]
    free = {i: name for i, name in enumerate(names) if name not in map(plain, given.values())}
    tiers = [[i for i, name in free.items() if name in tier] for tier in _TIERS[role]]
    return [i for tier in tiers for i in tier] if every else next(filter(None, tiers), [])


@functools.lru_cache(256)
def match(header: tuple[str, ...], settings: ReadSettings) -> Columns | None:
    """What kind of rows stand under `header`, if any."""
    found = {role: candidates(header, role, settings) for role in _USUAL}
    names = list(map(plain, header))
    if "query" not in flagged(settings) and {"instruction", "input"} <= set(names):  # Alpaca
        found["query"] = [names.index("instruction")]
    if found["conversation"] and not _TIERS["parent"][0].intersection(names):
        found["parent"] = []  # With a conversation, it more likely names a message that is quoted.
    if (
        not flagged(settings)
        and not _TIERS["reply"][0].intersection(names)
        and set.union(*_TIERS["speaker"][:2]).intersection(names)
        and set(found["text"]) - set(found["reply"])
    ):
        found["reply"] = []  # Beside a speaker and a text, "agent" or "bot" says something about the speaker.
    for kind, (needed, optional) in _KINDS.items():
        if all(found[role] for role in needed) and flagged(settings).keys() <= {*needed, *optional}:
            for role in {*needed, *optional} - {"id", "parent"} if kind != "chat" else ():
                if len(found[role]) > 1:
                    either = " or ".join(repr(header[i]) for i in found[role])
                    raise UserError(f"the {role} could be in {either}. Give --{role}_column.")
            if not all(map(found.get, flagged(settings))):
                return None
            places = {role: found[role][0] for role in (*needed, *optional) if found[role]}
            return Columns(kind, header, places | _companions(header, kind, places))
    return None


def unclear(header: Sequence[str], settings: ReadSettings) -> str:
    """What to tell the user when nothing matches."""
    shown = ", ".join(repr(name[:30]) for name in header[:12])
    for role, name in flagged(settings).items():
        if not candidates(header, role, settings):
            return f"--{role}_column={name}: there is no such column among {shown}."
    return f"cannot tell which of {shown} hold the dialogues. Give {FLAGS}: names or, with no header, numbers from 1."


def _companions(header: Sequence[str], kind: str, places: dict[str, int]) -> dict[str, int]:
    """Columns that mean something only beside certain others."""
    names = {plain(name): i for i, name in enumerate(header)}
    chosen = {plain(header[i]) for i in places.values()}
    beside = {
        ("pair", "label"): {"context", "utterance"},  # Ubuntu v2 marks wrong replies with 0.
        ("message", "folder"): {"dialogueid"},  # Ubuntu's ids start again in each folder.
        ("message", "time"): {"date"},
        ("chat", "time"): {"date"},
        ("pair", "input"): {"instruction"},
    }
    return {
        name: names[name]
        for (of, name), rest in beside.items()
        if of == kind and name in names.keys() - chosen and rest <= chosen
    }
