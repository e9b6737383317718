import bz2
import gzip
import json
import lzma
import zipfile

import pytest

from tf_dialog.data.files import MAX_RECORD
from tf_dialog.data.readers import json_values
from tf_dialog.data.reading import fingerprint, read_dialogues
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

PAIRS = [["Café open?", "Yes, until 9"], ["007", "NA"]]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def chat(*messages, keys=("messages", "role", "content")):
    return {keys[0]: [dict(zip(keys[1:], message, strict=True)) for message in messages]}


CHATS = [chat(("user", query), ("assistant", reply)) for query, reply in PAIRS]
SHAREGPT = [chat(("human", q), ("gpt", r), keys=("conversations", "from", "value")) for q, r in PAIRS]
SAME_PAIRS = {
    "messages": {"a.jsonl": lines(*CHATS)},
    "messages in a list": {"a.json": json.dumps(CHATS, indent=2)},
    "sharegpt": {"a": lines(*SHAREGPT)},
    "wrapped": {"a.json": json.dumps({"version": 2, "data": SHAREGPT})},
    "by id": {"a.json": json.dumps({"c1": CHATS[0], "c2": CHATS[1]})},
    "lists": {"a.json": json.dumps(PAIRS)},
    "a list a line": {"a.jsonl": lines(*PAIRS)},
    "json pairs": {"a.jsonl": lines(*({"prompt": q, "completion": r} for q, r in PAIRS))},
    "commas": {"a.csv": 'Question,ANSWER\nCafé open?,"Yes, until 9"\n007,NA\n'},
    "semicolons": {"a.csv": "Export\n;;\nid;Reply;Query\n1;Yes, until 9;Café open?\n;;\n2;NA;007\n"},
    "line breaks": {"a.csv": 'query,reply\n"Café\nopen?","Yes,\n\nuntil 9"\nquery,reply\n007,NA'},
    "quoted tabs": {"a.txt": 'query\treply\n"Café\nopen?"\t"Yes, until 9"\n007\tNA\n'},
    "no header": {"a.tsv": "Café open?\tYes, until 9\n007\tNA\n"},
    "rows": {
        "a.csv": "Text;Turn;Conversation ID;Speaker\nNA;2;b;x\nYes, until 9;10;a;y\nopen?;9;a;X\n007;1;b;y\nCafé;1;a;x"
    },
    "eou": {"a.txt": "Café open? __eou__ Yes, until 9 __eou__\n\n007 __eou__ __eou__ NA __eou__\n"},
    "blocks": {"a.txt": "Café open?\nYes, until 9\n \n\nAnn: 007\nBo: NA\n"},
    "parallel": {"a.src": "Café open?\n007\n", "a.tgt": "Yes, until 9\nNA\n\n"},
    "parlai": {
        "a.txt": "text:Café\\nopen?\tlabels:Yes, until 9|Yes\tepisode_done:True\ntext:007\teval_labels:NA\n",
    },
    "ubuntu": {
        "a.csv": 'Context,Utterance,Label\nCafé __eou__ open? __eou__ __eot__ ,"Yes, until 9 __eou__",1.0\n'
        "007 __eou__ __eot__,wrong __eou__,0.0\n007 __eou__ __eot__,NA __eou__,1\n"
    },
    "ubuntu test": {
        "a.csv": 'Context,Ground Truth Utterance,Distractor_0\nCafé open? __eot__,"Yes, until 9",no\n007 __eot__,NA,no'
    },
    "cornell": {
        "movie_conversations.txt": "u0|u1|m0|['L1', 'L2']\nu0|u1|m0|['L3', 'L4']\n".replace("|", " +++$+++ "),
        "movie_lines.txt": (
            "L4|u1|m0|B|NA\nL3|u0|m0|A|007\nL2|u1|m0|B|Yes, until 9\nL1|u0|m0|A|<u>Café</u> open?\n"
        ).replace("|", " +++$+++ "),
        "movie_titles_metadata.txt": "m0 +++$+++ a film\n",
        "README.txt": "About\nthis corpus\n",
    },
    "convokit": {
        "utterances.jsonl": lines(
            {"id": "2", "reply-to": "1", "speaker": "b", "text": "Yes, until 9"},
            {"id": "1", "reply-to": None, "speaker": "a", "text": "Café open?"},
            {"id": "3", "reply-to": None, "speaker": "a", "text": "007"},
            {"id": "4", "reply-to": "3", "speaker": "b", "text": "NA"},
        ),
        "conversations.json": '{"1": {"meta": {}}}',
    },
}
SAVED_AS = {
    "plain": ("", str.encode, "utf-8"),
    "windows": ("", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), "utf-8"),
    "utf-16": ("", lambda text: text.encode("utf-16"), "utf-16"),
    "cp1252": ("", lambda text: text.encode("cp1252"), "cp1252"),
    "gzip": (".gz", lambda text: gzip.compress(text.encode()), "utf-8"),
    "bzip2": (".bz2", lambda text: bz2.compress(text.encode()), "utf-8"),
    "xz": (".xz", lambda text: lzma.compress(text.encode(), preset=0), "utf-8"),
}


@pytest.fixture
def read(tmp_path):
    def read(files, tally=None, split="train", **flags):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_dialogues(ReadSettings(data=str(tmp_path), **flags), tally, split))

    return read


def turns(dialogues):
    return [dialogue.turns for dialogue in dialogues]


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("layout", SAME_PAIRS)
def test_every_format_gives_the_same_dialogues_however_it_is_saved(read, layout, saved_as):
    suffix, save, encoding = SAVED_AS[saved_as]
    dialogues = read({name + suffix: save(text) for name, text in SAME_PAIRS[layout].items()}, encoding=encoding)
    pairs = [["Café\u2028open?", "Yes, until 9"], PAIRS[1]] if layout in ("quoted tabs", "parlai") else PAIRS
    if layout == "line breaks":
        pairs = [["Café\u2028open?", "Yes,\u2028\u2028until 9"], PAIRS[1]]
    assert sorted(dialogue[:2] for dialogue in dialogues) == sorted((pair, [False, True]) for pair in pairs)


def test_a_zip_archive_is_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, text in (SAME_PAIRS["parallel"] | {"__MACOSX/._a.src": "\0"}).items():
            archive.writestr(name, text)
    assert turns(read_dialogues(ReadSettings(data=str(tmp_path / "*.zip")))) == PAIRS


TOOLS = chat(
    ("system", "Be brief."),
    ("user", [{"type": "text", "text": "What is"}, {"type": "image_url", "image_url": {"url": "x"}}, "this?"]),
    ("assistant", None),
    ("tool", "{}"),
    ("assistant", "A cat."),
    ("assistant", 42),
    ("user", "Thanks"),
)


@pytest.mark.parametrize(
    ("speakers", "learned"),
    [((), [False, True, False]), (("User",), [False, False, True]), (("all",), [False, True, True])],
)
def test_chats_keep_what_was_said_and_learn_the_chosen_speakers(read, speakers, learned):
    tally = Tally()
    dialogues = read({"a.jsonl": lines(TOOLS)}, tally, learn_speakers=speakers)
    speakers, facts = ("user", "assistant", "user"), ((0, "Be brief."), (1, "{}"))
    assert dialogues == [(["What is this?", "A cat. 42", "Thanks"], learned, "", speakers, "uau", facts, "")]
    assert tally.dropped == {"empty messages": 1, "pictures, reasoning and other parts that are not said": 1}


def test_half_an_emoji_and_terminal_codes_do_no_harm(read):
    assert turns(read({"a.jsonl": r'["hi \ud83d", "\u001b[32mok\u001b[0m\u0000"]'})) == [["hi ?", "ok"]]


def test_stray_quotes_in_a_tsv_are_text(read):
    rows = [['"Hi', "there"], ["size?", 'about 5"'], ['"Go" he said', "ok"], ["why?", '"because'], ["a?", '6"']]
    assert turns(read({"a.tsv": "".join("\t".join(row) + "\n" for row in rows)})) == rows


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Nr,Frage,Antwort\n1,a,b\n", {"query_column": "frage", "reply_column": "Antwort"}),
        ("1,b,a\n", {"query_column": "3", "reply_column": "2"}),
        ("c,w,s\n1,x,a\n1,y,b\n", {"conversation_column": "c", "speaker_column": "w", "text_column": "s"}),
        ("chat,from,text,date\n1,y,b,01/02/24\n1,x,a,02/01/24\n", {"time_format": "%d/%m/%y"}),
        ("chat,from,text,date\n1,x,a,soon\n1,y,b,later\n", {"order_column": "none"}),
        ("chat,from,text,date,time\n1,y,b,2/1/2024,1:05 PM\n1,x,a,2/1/2024,9:00 AM\n", {}),
        ("chat,from,text,timestamp\n1,y,b,2024-01-01T09:00Z\n1,x,a,2024-01-01T10:00+02:00\n", {}),
        ("id,chat,from,text\n10,1,y,b\n9,1,x,a\n", {}),
    ],
)
def test_columns_and_order(read, text, flags):
    assert turns(read({"a.csv": text}, **flags)) == [["a", "b"]]


def test_every_row_of_a_table_is_read_or_counted(read):
    tally = Tally()
    assert turns(read({"a.csv": "Title\n\nq,a\nx,y\nalone\nq,a\n"}, tally)) == [["x", "y"]]
    expected = [
        "rows above the header",
        "empty rows",
        "empty messages",
        "dialogues without a reply",
        "repeated headers",
    ]
    assert tally.dropped == dict.fromkeys(expected, 1)


def test_each_reply_in_a_tree_is_learned_once(read):
    tree = [("a", None), ("b", "a"), ("c", "b"), ("d", "b"), ("[deleted]", "a"), ("e", "[deleted]"), ("f", "e")]
    text = lines(*({"id": key, "reply_to": parent, "speaker": key, "text": key} for key, parent in tree))
    assert [dialogue[:2] for dialogue in read({"a.jsonl": text})] == [
        (["a", "b", "c"], [False, True, True]),
        (["a", "b", "d"], [False, False, True]),
        (["e", "f"], [False, True]),
    ]


def test_a_json_list_beyond_the_record_limit_is_streamed(read, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_RECORD", 200)
    assert turns(read({"a.json": json.dumps(CHATS * 50, indent=1)})) == PAIRS * 50
    with pytest.raises(UserError, match="cut short"):
        read({"a.json": json.dumps(CHATS * 50)[:-1]})


def test_a_split_folder_gives_one_split(read):
    files, tally = {f"{name}.txt": f"{name} __eou__ ok" for name in ("train", "dev", "test")}, Tally()
    assert turns(read(files, tally)) == [["train", "ok"]]
    assert sorted(tally.skipped.values()) == ["test split", "validation split"]
    assert turns(read(files, split="validation")) == [["dev", "ok"]]


REFUSALS = [
    ({}, {}, "holds no data files"),
    ({"a.txt": ""}, {}, "found no dialogue"),
    ({"a.txt": "é\nb".encode("cp1252")}, {}, "--encoding"),
    ({"a.txt": "a\nb".encode("utf-16-le")}, {}, "--encoding"),
    ({"a.txt": "a\nb"}, {"encoding": "rot13"}, "--encoding=rot13"),
    ({"a.txt": "a line\n" * 200}, {}, "--format"),
    ({"a.txt": "a" * (MAX_RECORD + 1)}, {"format": "eou"}, "line 1 is longer than the limit"),
    ({"a.txt.gz": gzip.compress(b"a\nb")[:-9]}, {}, "cannot be read"),
    ({"a.xlsx": "PK"}, {}, "cannot be read as a workbook"),
    ({"a.parquet": "PAR1"}, {}, "cannot be read as Parquet"),
    ({"a.docx": "PK"}, {}, "Save it as plain text"),
    ({"a.src": "a\nb\n", "a.tgt": "c\n"}, {}, "only one has a line 2"),
    ({"movie_lines.txt": "L1 +++$+++ u0"}, {}, "give the folder"),
    ({"a.csv": "Frage,Antwort\na,b\n"}, {}, "--query_column and --reply_column"),
    ({"a.tsv": "Ann\thi\nBo\thello\n" * 3}, {}, "--speaker_column"),
    ({"a.csv": "query,question,reply\na,b,c\n"}, {}, "'query' or 'question'. Give --query_column"),
    ({"a.csv": "query,reply\na,b\n"}, {"reply_column": "text"}, "--reply_column=text: there is no such column"),
    ({"a.csv": "query,reply\na,b\nc,d, e\n"}, {}, "line 3 has over 2 cells"),
    ({"a.csv": 'query,reply\na,b\nc,"d\ne,f\n'}, {}, "after line 2 has a stray quote"),
    ({"a.csv": "chat,from,text\n1,x,a\n,y,b\n"}, {}, "line 3 has text but no conversation"),
    ({"a.csv": "chat,from,text,date\n1,y,b,01/02/24\n1,x,a,02/01/24\n"}, {}, "day or the month first"),
    ({"a.jsonl": '["a", "b"]\n\n["a", }\n'}, {}, "line 3 is not valid JSON"),
    ({"a.jsonl": '["a", "b"]\n{"tags": ["a", "b"], "x": 1}'}, {}, "line 2: cannot tell which of 'tags', 'x'"),
    ({"a.json": "[" * 200 + "]" * 200}, {}, "more than 100 levels"),
    ({"a.json": "[" * 100_000}, {}, "more than 100 levels"),
    ({"a.jsonl": json.dumps(["a" * MAX_RECORD, "b"])}, {}, "longer than the limit"),
    ({"a.jsonl": lines(*SHAREGPT)}, {"learn_speakers": ("agent",)}, "from among: human, gpt"),
]


@pytest.mark.parametrize(("files", "flags", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_refusals_name_the_cause(read, files, flags, message):
    with pytest.raises(UserError, match=message):
        read(files, **flags)


def test_the_fingerprint_follows_content_and_not_place(tmp_path):
    for name, text in {"a": "x\ny", "b": "x\ny", "c": "x\nz"}.items():
        (tmp_path / name).write_text(text)
    assert fingerprint(str(tmp_path / "a")) == fingerprint(str(tmp_path / "b")) != fingerprint(str(tmp_path / "c"))
    with pytest.raises(UserError, match="no such file"):
        fingerprint(str(tmp_path / "d"))
