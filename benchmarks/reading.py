"""Reads a generated export of each layout, and gives its speed and its peak memory.

python -m benchmarks.reading [--megabytes 100] [--layouts whatsapp telegram] [--folder FOLDER]
"""

import argparse
import csv
import datetime
import itertools
import json
import multiprocessing
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings


class Said(NamedTuple):
    id: int
    chat: int
    side: int  # 0 for the user
    time: int
    text: str

    @property
    def name(self) -> str:
        return ("Ann Lee", "Bo")[self.side]

    @property
    def role(self) -> str:
        return ("user", "assistant")[self.side]

    def when(self, format: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
        return datetime.datetime.fromtimestamp(self.time, datetime.UTC).strftime(format)


type Chat = list[Said]


def chats() -> Iterator[Chat]:
    """Six messages of twelve words on average, a minute apart, and then seven hours of silence."""
    rng = random.Random(0)
    words = ["".join(rng.choices("aeioubdklmnrst", k=rng.randint(2, 7))) for _ in range(5000)]
    texts = [" ".join(rng.choices(words, k=rng.randint(2, 22))) for _ in range(50_000)]
    for chat in itertools.count():
        start = 1_000_000_000 + 26_000 * chat
        yield [Said(6 * chat + i + 1, chat + 1, i % 2, start + 60 * i, rng.choice(texts)) for i in range(6)]


def messages(chat: Chat) -> list[Any]:
    return [{"messages": [{"role": m.role, "content": m.text} for m in chat]}]


def zendesk(chat: Chat) -> list[Any]:
    comments = [
        {"id": m.id, "type": "Comment", "author_id": 7 if m.side else 100 + m.chat, "body": m.text}
        | {"html_body": f"<p>{m.text}</p>", "public": True, "attachments": [], "created_at": m.when()}
        for m in chat
    ]
    return [{"id": chat[0].chat, "requester_id": 100 + chat[0].chat, "comments": comments}]


def intercom(chat: Chat) -> list[Any]:
    first, *parts = (
        {"type": "conversation_part", "id": str(m.id), "part_type": "comment", "body": f"<p>{m.text}</p>"}
        | {"created_at": m.time, "author": {"type": ("user", "admin")[m.side], "id": str(m.side), "name": m.name}}
        for m in chat
    )
    return [{"id": str(chat[0].chat), "source": first, "conversation_parts": {"conversation_parts": parts}}]


def chatwoot(chat: Chat) -> list[Any]:
    return [
        {"id": m.id, "content": m.text, "inbox_id": 1, "conversation_id": m.chat, "message_type": m.side}
        | {"content_type": "text", "created_at": m.time, "private": False, "sender": {"id": m.side, "name": m.name}}
        for m in chat
    ]


def twitter(chat: Chat) -> list[Any]:
    return [
        [m.id, "Shop" if m.side else m.chat, not m.side, m.when("%a %b %d %X +0000 %Y"), m.text, m.id - 1 if i else ""]
        for i, m in enumerate(chat)
    ]


def whatsapp(chat: Chat) -> list[Any]:
    return [f"{m.when('%d/%m/%Y, %H:%M')} - {m.name}: {m.text}" for m in chat]


def telegram(chat: Chat) -> list[Any]:
    return [
        {"id": m.id, "type": "message", "date": m.when()[:-1], "date_unixtime": str(m.time), "from": m.name}
        | {"from_id": f"user{m.side}", "text": m.text, "text_entities": [{"type": "plain", "text": m.text}]}
        for m in chat
    ]


def messenger(chat: Chat) -> list[Any]:
    last = 900_000_000_000  # so that the newest comes first
    return [{"sender_name": m.name, "timestamp_ms": last - 10 * m.time, "content": m.text} for m in chat]


def slack(chat: Chat) -> list[Any]:
    return [{"type": "message", "user": f"U0{m.side}AAA", "text": m.text, "ts": f"{m.time}.000100"} for m in chat]


def discord(chat: Chat) -> list[Any]:
    return [
        {"id": str(m.id), "type": "Default", "timestamp": m.when(), "isPinned": False, "content": m.text}
        | {"author": {"id": str(m.side), "name": m.name, "nickname": m.name}, "attachments": [], "embeds": []}
        for m in chat
    ]


def chatgpt(chat: Chat) -> list[Any]:
    def node(m: Said) -> dict[str, Any]:
        content = {"content_type": "text", "parts": [m.text]}
        message = {"author": {"role": m.role}, "create_time": m.time, "content": content, "recipient": "all"}
        return {"id": str(m.id), "message": message, "parent": str(m.id - 1), "children": [str(m.id + 1)]}

    return [{"title": "Chat", "mapping": {str(m.id): node(m) for m in chat}, "current_node": str(chat[-1].id)}]


def claude(chat: Chat) -> list[Any]:
    said: list[Any] = [
        {"uuid": str(m.id), "text": m.text, "content": [{"type": "text", "text": m.text}]}
        | {"sender": ("human", "assistant")[m.side], "created_at": m.when(), "attachments": [], "files": []}
        for m in chat
    ]
    return [{"uuid": str(chat[0].chat), "name": "Chat", "chat_messages": said}]


def alpaca(chat: Chat) -> list[Any]:
    *history, (query, reply) = itertools.batched((m.text for m in chat), 2, strict=True)
    return [{"instruction": query, "input": "", "output": reply, "history": history}]


def preferences(chat: Chat) -> list[Any]:
    turns = [f"\n\n{('Human', 'Assistant')[m.side]}: {m.text}" for m in chat]
    return [{"chosen": "".join(turns), "rejected": "".join(turns[:-1]) + "\n\nAssistant: no"}]


def open_assistant(chat: Chat) -> list[Any]:
    replies: list[Any] = []
    for m in reversed(chat):
        role = ("prompter", "assistant")[m.side]
        replies = [{"message_id": str(m.id), "text": m.text, "role": role, "lang": "en", "replies": replies}]
    return [{"message_tree_id": str(chat[0].chat), "prompt": replies[0]}]


# Each layout's records, its file's suffix, and the text before and after them if they stand in one JSON list.
LAYOUTS: dict[Callable[[Chat], list[Any]], tuple[str, str, str]] = {
    **dict.fromkeys((messages, zendesk, intercom, preferences, open_assistant), (".jsonl", "", "")),
    **dict.fromkeys((slack, chatgpt, claude, alpaca), (".json", "[", "]")),
    **dict.fromkeys((messenger, discord), (".json", '{"title": "Chat", "messages": [', "]}")),
    chatwoot: (".json", '{"payload": [', "]}"),
    telegram: (".json", '{"chats": {"list": [{"id": 1, "messages": [', "]}]}}"),
    twitter: (".csv", "tweet_id,author_id,inbound,created_at,text,in_response_to_tweet_id\n", ""),
    whatsapp: (".txt", "", ""),
}
NAMES = [*(layout.__name__ for layout in LAYOUTS), "parquet"]


def generate(name: str, folder: Path, size: int) -> Path:
    if name == "parquet":
        return _generate_parquet(folder / "parquet.parquet", size)
    layout = next(layout for layout in LAYOUTS if layout.__name__ == name)
    suffix, before, after = LAYOUTS[layout]
    records = itertools.chain.from_iterable(map(layout, chats()))
    with (path := folder / f"{name}{suffix}").open("w", newline="") as file:
        file.write(before)
        while file.tell() < size:
            batch = list(itertools.islice(records, 600))
            if suffix == ".csv":
                csv.writer(file).writerows(batch)
            elif suffix == ".json":
                file.write("," * (file.tell() > len(before)) + json.dumps(batch)[1:-1])
            else:
                file.writelines(f"{record if suffix == '.txt' else json.dumps(record)}\n" for record in batch)
        file.write(after)
    return path


def _generate_parquet(path: Path, size: int) -> Path:
    """Not compressed, so that its size says how much text it holds."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (
        pa.Table.from_pylist([messages(chat)[0] for chat in batch])
        for batch in itertools.batched(chats(), 10_000, strict=True)
    )
    with pq.ParquetWriter(
        path, next(tables).schema, compression="none", use_dictionary=["messages.list.element.role"]
    ) as writer:
        while path.stat().st_size < size:
            writer.write_table(next(tables))
    return path


def measure(path: Path) -> str:
    start = time.process_time()
    turns = sum(len(dialogue.turns) for dialogue in read_dialogues(ReadSettings(data=str(path))))
    seconds, megabytes = time.process_time() - start, path.stat().st_size / 1e6
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e6
    return (
        f"{megabytes:,.0f} MB, {turns:,} turns, {seconds:.1f} CPU s, {megabytes / seconds:.1f} MB/s, peak {peak:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--layouts", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--folder", type=Path, help="where to leave the generated files")
    arguments = parser.parse_args()
    for name in arguments.layouts:
        with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("spawn").Pool(1) as fresh_process:
            path = generate(name, arguments.folder or Path(scratch), arguments.megabytes * 10**6)
            print(f"{name:<15}{fresh_process.apply(measure, (path,))}", flush=True)


if __name__ == "__main__":
    main()
