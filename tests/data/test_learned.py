"""Whose turns are learned, in which order and with what text, as `describe --write` shows it."""

import json
import subprocess
import sys

import pytest

from tf_dialog.data.reading import fingerprint, read_dialogues
from tf_dialog.data.settings import ReadSettings
from tf_dialog.errors import UserError

TEXTS = ["It will not start", "Is it plugged in?", "It is now", "Good"]
DESK = [["It will not start", "*Is it plugged in?", "It is now", "*Good"]]


def chat(speakers, **more):
    return {"messages": [{"role": who, "content": text} for who, text in zip(speakers, TEXTS, strict=True)]} | more


def table(header, *columns):
    return "\n".join([header, *(",".join(["1", *row]) for row in zip(*columns, TEXTS, strict=True))])


SIDES = [
    ["user", "assistant"] * 2,
    ["Customer", "Agent"] * 2,
    ["user", "bot", "user", "agent"],
    ["Visitor 12", "Support agent", "Visitor 12", "Agent (Mo)"],
    ["customer", "Mo", "customer", "Lu"],
    ["Ida", "support", "Ida", "support"],
    ["USER", "SYSTEM"] * 2,
]


@pytest.mark.parametrize("speakers", SIDES, ids=" ".join)
@pytest.mark.parametrize("name", ["chat.jsonl", "rows.csv", "pairs.jsonl", "lines.txt"])
def test_only_the_desk_is_learned(written, speakers, name):
    pairs = list(zip(speakers, TEXTS, strict=True))
    content = {
        "chat.jsonl": [chat(speakers)],
        "rows.csv": table("conversation,speaker,text", speakers),
        "pairs.jsonl": [pairs],
        "lines.txt": "".join(f"{who}: {text}\n" for who, text in pairs),
    }
    result = written({name: content[name]})
    assert result.turns == DESK
    assert result.report["learned"].startswith("the desk's turns")


@pytest.mark.parametrize(
    ("column", "values"),
    [("direction", "inbound outbound"), ("is_agent", "0 1"), ("author_type", "contact admin"), ("inbound", "TRUE no")],
)
def test_a_column_beside_the_names_shows_the_sides(written, column, values):
    rows = table(f"conversation,author,{column},text", ["Ida", "Mo"] * 2, values.split() * 2)
    assert written({"a.csv": rows}).turns == DESK


def test_the_command_says_who_is_learned_and_how_to_choose(save, tmp_path):
    def run(*flags):
        command = [sys.executable, "-m", "tf_dialog.describe", f"--data={data}", "--nomask", *flags]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    data = save({"a.csv": table("conversation,speaker,text", ["Ida", "Mo"] * 2)})
    assert "everyone's turns (Mo, Ida). To learn just one, give --learn_speakers=Mo" in run()
    assert "the chosen speakers' turns (Mo)" in run("--learn_speakers=Mo", f"--write={tmp_path / 'out'}")
    assert [m["weight"] for m in json.loads((tmp_path / "out").read_text())["messages"]] == [0, 1, 0, 1]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("key", "said", "unsaid", "why"),
    [
        ("public", "true", "false", "private notes"),
        ("Is Public", "Yes", "No", "private notes"),
        ("private", "0", "1", "private notes"),
        ("is_internal", "", "TRUE", "private notes"),
        ("visibility", "public", "internal", "private notes"),
        ("type", "reply", "Private note", "private notes"),
        ("deleted_at", "", "2031-05-06", "deleted messages"),
        ("kind", "message", "event", "system notices"),
        ("status", "sent", "draft", "rejected replies"),
    ],
)
def test_what_was_not_said_is_left_out_and_counted(written, name, key, said, unsaid, why):
    rows = [{"role": m["role"], "text": m["content"], key: said} for m in chat(SIDES[1])["messages"]]
    rows.insert(1, {"role": "Agent", "text": "Never refund this one", key: unsaid})
    as_table = "\n".join([f"ticket,role,text,{key}", *(",".join(["1", *row.values()]) for row in rows)])
    result = written({name: as_table if name == "a.csv" else [{"messages": rows}]})
    assert (result.turns, result.dropped) == (DESK, {why: 1})


def test_pairs_of_a_name_and_a_text_are_told_from_queries_and_replies(written):
    spoken = list(zip(["Ida", "Mo"] * 2, TEXTS, strict=True))
    assert written({"a.json": [spoken]}).turns == [[TEXTS[0], *(f"*{text}" for text in TEXTS[1:])]]
    assert written({"a.json": [["Hi", "Hello"], ["Bye", "So long"]]}).turns == [["Hi", "*Hello"], ["Bye", "*So long"]]


@pytest.mark.parametrize(
    "reply", ["Run:\n\nif ok:\n    go()  # now\n\tstop()", "نمی\u200cدانم", "👩\u200d🔧 <div> &amp; ok"]
)
def test_a_reply_stays_as_it_was_written(written, reply):
    assert written({"a.jsonl": [["How?", reply]]}).turns == [["How?", f"*{reply}"]]
    assert written({"a.jsonl": f'q,a\r\nHow?,"{reply}"\r\n'}, format="table").turns == [["How?", f"*{reply}"]]


def test_invisible_characters_alone_are_no_text(written):
    with pytest.raises(UserError, match="there is no text to learn"):
        written({"a.jsonl": [["\u200b", "\u200d\u2060"]] * 3})


@pytest.mark.parametrize(
    "times",
    [
        ["23:50", "23:59", "00:00", "00:20"],
        ["11:50 PM", "11:59 PM", "12:00 AM", "12:20 AM"],
        ["2031-11-02 01:40 PDT", "2031-11-02 01:55 PDT", "2031-11-02 01:05 PST", "2031-11-02 01:10 PST"],
        ["2031-05-06T12:00+02:00", "2031-05-06T10:01Z", "2031-05-06T06:02-04:00", "2031-05-06T15:33+05:30"],
    ],
)
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 0, 3, 1)])
def test_rows_are_ordered_across_midnight_and_zones(written, times, order):
    header, *rows = table("conversation,speaker,time,text", SIDES[0], times).split("\n")
    assert written({"a.csv": "\n".join([header, *(rows[i] for i in order)])}).turns == DESK


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["20:00", "09:00", "21:00", "08:00"], "no dates"),
        ([f"2031-05-06 {time}" for time in ("12:00 IST", "07:00 GMT", "13:00 IST", "08:00 GMT")], "IST may be any"),
    ],
)
def test_an_order_that_cannot_be_told_is_refused_with_advice_that_works(written, times, cause):
    files = {"a.csv": table("conversation,speaker,time,text", SIDES[0], times)}
    with pytest.raises(UserError, match=f"{cause}.*--order_column=none"):
        written(files)
    assert written(files, order_column="none").turns == DESK


def test_a_text_with_no_blank_line_is_cut_into_dialogues(written):
    result = written({"a.txt": "ping\npong\n" * 1250}, format="text")
    assert list(map(len, result.chats)) == [1000, 1000, 500]


def test_a_run_directory_inside_the_data_folder_is_not_data(written, save, tmp_path):
    files = {"a.jsonl": [chat(SIDES[0])]}
    before = fingerprint(str(save(files).parent))
    files |= {"run/run.json": {"flags": {}}, "run/data/train.jsonl": [["Stored", "Copy"]]}
    assert written(files).turns == DESK
    assert fingerprint(str(tmp_path / "data")) == before


@pytest.mark.parametrize(
    ("name", "content", "id", "customer"),
    [
        ("a.jsonl", [chat(SIDES[0])], "", ""),
        ("a.jsonl", [chat(SIDES[0], id=0, customer_id=7.0)], "0", "7"),
        ("a.jsonl", [chat(SIDES[0], conversation_id="c1", user_id="u7")], "c1", "u7"),
        ("a.jsonl", [chat(SIDES[0], id="c1", customer={"id": 7, "name": "Ida"})], "c1", "7"),
        ("a.jsonl", [chat(SIDES[0], id="c1", customer="Ida")], "c1", "Ida"),
        ("a.jsonl", [chat(SIDES[5], id="c1")], "c1", "Ida"),
        ("a.csv", table("conversation,role,text", SIDES[0]), "1", ""),
        ("a.csv", table("conversation,role,customer_id,text", SIDES[0], ["7.0"] * 4), "1", "7"),
        ("a.csv", table("conversation,role,Customer,text", SIDES[0], ["Ida"] * 4), "1", "Ida"),
        ("a.csv", table("ticket,author,text", ["Ida", "Mo"] * 2), "1", "Ida"),
        ("a.csv", "id,customer_id,question,answer\n4,7,Open?,Yes", "4", "7"),
        ("a.csv", "customer,agent\nOpen?,Yes", "", ""),
    ],
)
def test_a_dialogue_has_its_id_and_its_customer(save, name, content, id, customer):
    [dialogue] = read_dialogues(ReadSettings(data=str(save({name: content}))))
    assert (dialogue.id, dialogue.customer) == (id, customer)
