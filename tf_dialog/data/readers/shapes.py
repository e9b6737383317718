"""What a record is, going by its keys: a message, an example to learn from, or something that holds them."""

import dataclasses
import re

from tf_dialog.data.readers.columns import Columns, candidates, flagged, match, plain
from tf_dialog.data.readers.fields import CUSTOMERS, Fields
from tf_dialog.data.readers.layout import Holder, Layout, Path, has_sign, paths
from tf_dialog.data.readers.layouts import HOLDERS, LAYOUTS
from tf_dialog.data.settings import ReadSettings

LISTS = (
    "messages conversations conversation turns dialogue dialog utterances contents chat chat_messages comments thread"
    " transcript payload"
)
WRAPPERS = "data payload chats left_chats list tickets ticket conversation conversations threads results items records"
# Where the other parts of a record lie.
_PLACES = {
    "lists": LISTS,
    "wrappers": WRAPPERS,
    "replies": "replies children",
    "id": "conversation_id dialogue_id dialog_id chat_id thread_id ticket_id session_id message_tree_id id uuid"
    " ticket.id channel.id thread_path",
    "customer": f"{CUSTOMERS} ticket.requester_id meta.sender.id user_id user.id metadata.customer_id metadata.user_id"
    " email user",
    "facts": "system system_prompt system_message system_instruction context knowledge",
    "history": "history chat_history",
    "opening": "prompt instruction question query description_text description first_message initial_message",
    "closing": "chosen chosen_response response_chosen preferred_output completion response output answer reply",
    "rejected": "rejected rejected_response response_rejected non_preferred_output",
    "label": "label kto_tag",
    "people": "users participants",
}
_NUMBERED = re.compile(r"(.*(?:sentence|turn|utterance|message|text|line))(\d+)")


@dataclasses.dataclass(frozen=True)
class Shape:
    fields: Fields  # if it is read as a message
    places: dict[str, list[Path]]
    holder: Holder | None
    columns: Columns | None  # if it is a table's row
    numbered: list[str]  # keys such as turn1 and turn2, in order
    is_example: bool  # a query and its reply, or a whole dialogue in its cells
    is_turn: bool  # a message, unless it proves to hold others
    nests: list[str]  # keys under which a message may hold others


def shape_of(keys: tuple[str, ...], settings: ReadSettings, layout: Layout | None = None) -> Shape:
    given = flagged(settings)
    if not layout and not given:
        layout = next((own for own in LAYOUTS if has_sign(own.sign, keys)), None)
    holder = None if layout else next((own for own in HOLDERS if has_sign(own.sign, keys)), None)
    columns = None if layout or holder else match(keys, settings)
    is_pair = bool(columns and columns.kind == "pair")
    fields = Fields(keys, layout, None if is_pair else columns, settings)
    places = {name: paths(own, keys) for name, own in _PLACES.items()}
    taken = {keys[i] for i in columns.places.values()} if columns and is_pair else set()
    places["customer"] = [path for path in places["customer"] if path[0] not in taken]
    numbered = [] if layout or columns or given else _numbered(keys)
    chosen = any("chosen" in plain(key) or plain(key) == "preferredoutput" for (key,) in places["closing"])
    is_example = not layout and (is_pair or bool(numbered) or (chosen and not given))
    has_role = any(plain(keys[i]) in ("role", "from") for i in candidates(keys, "speaker", settings))
    is_turn = not holder and not is_example and (fields.is_message or has_role or not keys)
    nested = places["replies"] * (not layout or fields.is_node) + places["lists"] * (not layout)
    return Shape(fields, places, holder, columns, numbered, is_example, is_turn, [key for (key,) in nested])


def _numbered(keys: tuple[str, ...]) -> list[str]:
    found = sorted((match[1], int(match[2]), key) for key in keys if (match := _NUMBERED.fullmatch(plain(key))))
    return [key for *_, key in found] if len(found) > 1 and found[0][0] == found[-1][0] else []
