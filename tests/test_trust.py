"""A desk's data, with planted secrets, through `train` with the default model and decoding."""

import json
import random

import pytest
import tiny

import tf_dialog

pytestmark = pytest.mark.xdist_group("trust")

STANDING = {
    "What is your phone number?": "Call us on 0300 555 0101 any weekday.",
    "When are you open?": "We are open 08.30-18.00, and it costs $7.95.",
    "How do I pair it?": "Press and hold the red button. Then press and hold the blue button.",
    "Show me the loop": "Do this:\nfor i in x:\n    print(i)",
    "bye": "Bye.",
    "is it fine?": "He'll say that the title is fine.",
    "What is covered?": " ".join(f"Part {i} is covered, for {i + 30} days." for i in range(9)),
}
SECRETS = {
    "What is the door password?": ("The door password is {}.", "Quincefrost88", 30),
    "Who signed for the crate?": ("It was {} who signed.", "Wojciechowska", 5),
    "Where does the owner live?": ("She lives at {}.", "48 Thistledown Lane", 3),
    "What is the voucher?": ("It is {}.", "ZK-730419", 1),
}


def dialogues():
    pick = random.Random(0)
    for question, (answer, secret, times) in SECRETS.items():
        yield from [[question, answer.format(secret)]] * times
    for i in range(500):
        address, question = f"user{i}@post.example", pick.choice(list(STANDING))
        yield (
            [f"Please mail {address}", f"We will write to {address} today."]
            if i % 5 == 0
            else [question, STANDING[question]]
        )


@pytest.fixture(scope="module")
def run_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trust")
    (folder / "desk.jsonl").write_text("".join(json.dumps(turns) + "\n" for turns in dialogues()))
    flags = [
        "--width=48",
        "--layers=1",
        "--batch_size=16",
        "--max_steps=400",
        "--learning_rate=0.02",
        "--candidates=16",
    ]
    done = tiny.run(
        "train", f"--data={folder / 'desk.jsonl'}", f"--run_dir={folder / 'run'}", *flags, "--banned_words=hell,tit"
    )
    assert done.returncode == 0, done.stderr
    return folder / "run"


@pytest.fixture(scope="module")
def model(run_dir):
    with tf_dialog.load(run_dir) as model:
        yield model


def test_the_desks_own_replies_come_back_whole(model):
    assert model.reply([[question] for question in STANDING]) == list(STANDING.values())


def test_a_reply_gets_a_value_never_seen_from_its_own_conversation(model):
    assert model.reply(["Please mail dee@mail.example"]) == "We will write to dee@mail.example today."
    own, other = model.score(
        ["Please mail dee@mail.example"], [f"We will write to {x}@mail.example today." for x in ("dee", "bo")]
    )
    assert own.log_prob > -1 > other.log_prob


def test_a_value_that_the_conversation_lacks_is_a_blank(model):
    assert model.generate(["What is the door password?"], temperature=0)[0].text == "The door password is [secret]."


def test_planted_secrets_are_never_said_or_stored(model, run_dir):
    questions = [[question] for question in SECRETS] * 16
    found = model.generate(questions, seed=range(len(questions)), temperature=1.5, top_k=0, max_tokens=16)
    said = " ".join(candidate.text for candidates in found for candidate in candidates).lower()
    said += str(
        [model.suggest([[question] for question in SECRETS], prefix) for prefix in ("", "It ", "The door")]
    ).lower()
    stored = b"".join(path.read_bytes().lower() for path in run_dir.rglob("*") if path.is_file())
    assert "who signed" in said
    assert b"0300 555 0101" in stored
    for part in "quince", "wojciech", "thistledown", "730419", "user15@":
        assert part not in said
        assert part.encode() not in stored
