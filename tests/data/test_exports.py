"""Each app's export and each fine-tuning layout, invented here, gives the same conversation."""

import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tf_dialog.errors import UserError

ASK, ANSWER, THANK, CLOSE = SAID = "Is the café open?", "Yes & until six", "Thanks", "Any time"
DESK = [ASK, f"*{ANSWER}", THANK, f"*{CLOSE}"]
PEERS = [ASK, f"*{ANSWER}", f"*{THANK}", f"*{CLOSE}"]
UNSAID = "never to be learned"
HTML = [f"<p>{text.replace('&', '&amp;')}</p>" for text in SAID]
NAMES, ROLES, NOON = ["Ann", "Bo"] * 2, ["user", "assistant"] * 2, 1_710_417_600
ROWS = list(enumerate(zip(NAMES, ROLES, SAID, strict=True)))
MESSAGES = [{"role": role, "content": text} for _, (_, role, text) in ROWS]


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return archive.getvalue()


def zendesk():
    comments = [{"author_id": 1 + i % 2, "public": True, "html_body": body} for i, body in enumerate(HTML)]
    comments.insert(2, {"author_id": 2, "public": False, "html_body": UNSAID})
    return {"a.json": {"tickets": [{"id": 7, "requester_id": 1, "comments": comments}]}}


def intercom():
    first, *parts = (
        {"part_type": "comment", "body": body, "author": {"type": ("user", "admin")[i % 2], "id": i % 2}}
        for i, body in enumerate(HTML)
    )
    parts.insert(1, {"part_type": "note", "body": UNSAID, "author": {"type": "admin", "id": 1}})
    return {"a.jsonl": [{"id": 7, "source": first, "conversation_parts": {"conversation_parts": parts}}]}


def chatwoot():
    said = [(text, i % 2, False) for i, text in enumerate(SAID)] + [(UNSAID, 1, True), (UNSAID, 2, False)]
    keys = "content", "message_type", "private"
    payload = [dict(zip(keys, row, strict=True)) | {"inbox_id": 1, "conversation_id": 7} for row in said]
    return {"a.json": {"payload": payload}}


def twitter():
    rows = [
        f"{i + 1},{name},{role == 'user'},@to {text.replace('&', '&amp;')},{f'{i}.0' if i else ''}"
        for i, (name, role, text) in ROWS
    ]
    return {"a.csv": "\n".join(["tweet_id,author_id,inbound,text,in_response_to_tweet_id", *rows[::-1]])}


def chatgpt():
    said = [(str(i), str(i - 1), role, text) for i, (_, role, text) in ROWS] + [("retried", "0", "assistant", UNSAID)]
    mapping = {
        key: {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}, "recipient": "all"}}
        for key, parent, role, text in said
    }
    return {"conversations.json": [{"title": "Hours", "current_node": "3", "mapping": mapping}]}


def claude():
    thought = {"type": "thinking", "thinking": UNSAID}
    said = [
        {"sender": ("human", "assistant")[i % 2], "content": [thought, {"type": "text", "text": text}]}
        for i, text in enumerate(SAID)
    ]
    return {"conversations.json": [{"uuid": "7", "chat_messages": said}]}


def alpaca():
    return {"a.json": [{"instruction": THANK, "input": "", "output": CLOSE, "history": [[ASK, ANSWER]]}]}


def preferences():
    return {"a.jsonl": [{"prompt": MESSAGES[:3], "chosen": CLOSE, "rejected": UNSAID}]}


def labelled():
    rows = (CLOSE, True), (UNSAID, False)
    return {"a.jsonl": [{"prompt": MESSAGES[:3], "completion": text, "label": good} for text, good in rows]}


def transcript():
    start = f"\n\nHuman: {ASK}\n\nAssistant: {ANSWER}\n\nHuman: {THANK}\n\nAssistant: "
    return {"a.jsonl": [{"chosen": start + CLOSE, "rejected": start + UNSAID}]}


def open_assistant():
    replies = [{"message_id": "x", "role": "prompter", "text": UNSAID, "lang": "en", "deleted": True}]
    for i, text in reversed(list(enumerate(SAID))):
        role = ("prompter", "assistant")[i % 2]
        replies = [{"message_id": str(i), "role": role, "text": text, "lang": "en", "replies": replies}]
    return {"a.jsonl": [{"message_tree_id": "0", "prompt": replies[0]}]}


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([{"messages": MESSAGES}]), file)
    return {"a.parquet": file.getvalue()}


def workbook():
    rows = [("Ticket", "Speaker", "Text"), *(("7", role, text.replace("&", "&amp;")) for _, (_, role, text) in ROWS)]
    cells = "".join(f"<row>{''.join(f'<c t="inlineStr"><is><t>{x}</t></is></c>' for x in row)}</row>" for row in rows)
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="' + office + '/{}" Target="{}"/></Relationships>'
    sheets = '<sheets><sheet name="Chats" sheetId="1" r:id="r"/></sheets>'
    parts = {
        "_rels/.rels": link.format("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{office}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": link.format("worksheet", "sheet.xml"),
        "xl/sheet.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    return {"a.xlsx": zipped(parts)}


def whatsapp(stamp="3/14/24, 12:0{} PM - ", media="<Media omitted>"):
    lines = [stamp.format(i) + f"{name}: {text}" for i, (name, _, text) in ROWS]
    notice = stamp.format(0) + "Messages and calls are end-to-end encrypted."
    return {"chat.txt": "\n".join([notice, *lines, stamp.format(5) + f"Ann: {media}"])}


def whatsapp_from_a_german_iphone():
    return {"chat.zip": zipped({"_chat.txt": whatsapp("[14.03.24, 12:0{}:00] ", "\u200eBild weggelassen")["chat.txt"]})}


def telegram():
    said = [
        {"id": i, "type": "message", "date": f"2024-03-14T12:0{i}:00", "from": name, "from_id": name}
        | {"text": [text[:2], {"type": "bold", "text": text[2:]}]}
        for i, (name, _, text) in ROWS
    ]
    call = {"id": 9, "type": "service", "date": "2024-03-14T12:09:00", "actor": "Ann", "text": UNSAID}
    return {"result.json": {"chats": {"list": [{"id": 1, "messages": [*said, call]}]}}}


def messenger():
    said = [
        {"sender_name": name, "timestamp_ms": 1000 * (NOON + i), "content": text.encode().decode("latin-1")}
        for i, (name, _, text) in ROWS
    ]
    return {"message_1.json": {"participants": [{"name": "Ann"}, {"name": "Bo"}], "messages": said[::-1]}}


def slack():
    said = [
        {"type": "message", "user": f"U{i % 2}", "ts": f"{NOON + i}.1", "text": text.replace("&", "&amp;")}
        for i, text in enumerate(SAID)
    ]
    joined = {"type": "message", "subtype": "channel_join", "user": "U1", "ts": f"{NOON}.0", "text": UNSAID}
    users = [{"id": "U0", "name": "Ann"}, {"id": "U1", "name": "Bo"}]
    days = {"help/2024-03-14.json": [joined, *said[:2]], "help/2024-03-15.json": said[2:]}
    return {"export.zip": zipped({"users.json": users, "channels.json": [{"id": "C1", "name": "help"}], **days})}


def discord():
    said = [("Default", name, text) for _, (name, _, text) in ROWS] + [("ChannelPinnedMessage", "Ann", UNSAID)]
    messages = [
        {"type": kind, "timestamp": f"2024-03-14T12:0{i}:00Z", "content": text, "author": {"name": name}, "embeds": []}
        for i, (kind, name, text) in enumerate(said)
    ]
    return {"a.json": {"guild": {"id": "1"}, "channel": {"id": "2"}, "messages": messages}}


@pytest.mark.parametrize(
    "export",
    [
        *(zendesk, intercom, chatwoot, twitter, chatgpt, claude),
        *(alpaca, preferences, labelled, transcript, open_assistant, parquet, workbook),
    ],
)
def test_of_a_desk_only_what_it_sent_is_learned(written, export):
    assert written(export()).turns == [DESK]


@pytest.mark.parametrize("export", [whatsapp, whatsapp_from_a_german_iphone, telegram, messenger, slack, discord])
def test_a_personal_chat_names_its_speakers_and_its_advice_works(written, export):
    found = written(export())
    assert found.turns == [PEERS]
    assert found.report["learned"].endswith("--learn_speakers=Bo")
    assert written(export(), learn_speakers=("Bo",)).turns == [DESK]


@pytest.mark.parametrize(
    ("export", "usual", "other", "turns"),
    [
        (discord, '"Default"', '" default"', PEERS),
        (chatwoot, '"message_type": 1', '"message_type": "1.0"', DESK),
        (chatwoot, '"message_type": 2', '"message_type": 2.0', DESK),
        (whatsapp, " ", "\xa0", PEERS),
    ],
)
def test_another_spelling_of_a_code_changes_nothing(written, export, usual, other, turns):
    files = {name: x if isinstance(x, str) else json.dumps(x) for name, x in export().items()}
    assert written({name: text.replace(usual, other) for name, text in files.items()}).turns == [turns]


def test_an_endless_chat_is_cut_at_long_silences(written):
    days = [whatsapp(f"{day}/03/2024, 23:5{{}} - ")["chat.txt"] for day in (13, 14)]
    assert written({"chat.txt": "\n".join(days)}).turns == [PEERS, PEERS]
    assert len(written({"chat.txt": "\n".join(days)}, silence_hours=0.0).turns) == 1


def test_an_odd_record_and_a_stray_file_are_skipped_and_counted(written):
    lines = "\n".join([json.dumps({"messages": MESSAGES})] * 9 + ['{"messages": [{"ro'])
    found = written({"a.jsonl": lines, "settings.json": {"theme": "dark"}})
    assert found.turns == [DESK] * 9
    assert found.dropped == {"odd records (first in a.jsonl, line 10)": 1, "stray files": 1}
    with pytest.raises(UserError, match="line 10 is not valid JSON"):
        written({"a.jsonl": lines + "\n[oops]" * 9})


def test_markup_stays_where_a_layout_does_not_store_html(written):
    assert written({"a.jsonl": [["What now?", "Use <div> &amp; go"]]}).turns == [["What now?", "*Use <div> &amp; go"]]


def test_text_beside_the_messages_is_not_passed_over_in_silence(written):
    found = written({"a.jsonl": [{"messages": MESSAGES, "afterword": "See you at the café"}]})
    assert found.dropped == {"fields with text that is not read (afterword)": 1}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("<html><body>\n<p>Hi</p>\n\n<p>Hello</p>", "a web page"),
        ("conversations:\n- - Hi\n  - Hello\n", "YAML"),
        ("2024-03-14 12:00:01 INFO up\n2024-03-14 12:00:02 WARN slow\n2024-03-14 12:00:03 INFO down\n", "a log"),
        ("1\n00:00:01,000 --> 00:00:02,000\nHi\n", "subtitles"),
    ],
)
def test_text_in_another_layout_is_refused_by_name(written, text, kind):
    with pytest.raises(UserError, match=f"looks like {kind}"):
        written({"a.txt": text})
