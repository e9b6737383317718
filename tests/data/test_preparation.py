import itertools
import json
import random

import numpy as np
import pytest

from tf_dialog.data.corpus import Corpus
from tf_dialog.data.leaks import leaked
from tf_dialog.data.preparation import SPLITS, prepare
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.errors import UserError
from tf_dialog.text.tokenizer import Tokenizer, TokenizerSettings


def invent(count, turns=3, seed=0):
    rng = random.Random(seed)
    return [[" ".join(f"w{rng.randrange(300)}" for _ in range(8)) for _ in range(turns)] for _ in range(count)]


def save(path, dialogues):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(turns) + "\n" for turns in dialogues))
    return str(path)


def run(directory, data, tokenizer=None, **split):
    data = data if isinstance(data, str) else save(directory.with_suffix(".jsonl"), data)
    return prepare(directory, ReadSettings(data=data), SplitSettings(**split), TokenizerSettings("word"), tokenizer)


def texts(prepared):
    return [sorted(dialogue.turns for dialogue in prepared.dialogues(split)) for split in SPLITS]


@pytest.mark.parametrize(("count", "sizes"), [(2, [1, 1, 0]), (5, [4, 1, 0]), (20, [18, 1, 1]), (400, [360, 20, 20])])
def test_split_sizes(tmp_path, count, sizes):
    prepared = run(tmp_path / "a", invent(count))
    assert [len(prepared.corpus(split).dialogue_lengths) for split in SPLITS] == sizes
    assert list(prepared.summary["replies"].values()) == [2 * size for size in sizes]
    assert sorted(itertools.chain(*texts(prepared))) == sorted(invent(count))


def test_the_split_depends_on_content_alone(tmp_path):
    assert texts(run(tmp_path / "a", invent(200))) == texts(run(tmp_path / "b", invent(200)[::-1]))


def test_copies_near_copies_and_chains_stay_on_one_side(tmp_path):
    originals, threads = invent(200), invent(100, turns=4, seed=1)
    near_copies = [[f"so {turn}" for turn in turns] for turns in originals]
    chained = [list(pair) for thread in threads for pair in itertools.pairwise(thread)]
    polite = [[*turns, "thanks", "you're welcome"] for turns in invent(200, turns=6, seed=2)]
    everything = originals * 2 + near_copies + chained + polite
    random.Random(0).shuffle(everything)
    prepared = run(tmp_path / "a", everything)
    assert all(45 <= prepared.summary["dialogues"][split] <= 65 for split in SPLITS[1:])
    said = [{turn.removeprefix("so ") for turns in split for turn in turns} for split in texts(prepared)]
    for a, b in itertools.combinations(range(3), 2):
        assert said[a] & said[b] == {"thanks", "you're welcome"}
        assert not any(leaked(prepared.dialogues(SPLITS[a]), list(prepared.dialogues(SPLITS[b]))))


def test_dialogues_that_are_all_alike_have_no_test_split_and_a_reported_overlap(tmp_path):
    prepared = run(tmp_path / "a", invent(1) * 10)
    assert prepared.summary["dialogues"] == {"train": 9, "validation": 1, "test": 0}
    assert "1 validation dialogues overlap" in prepared.describe()


def test_validation_of_templated_data_is_like_the_rest_and_says_that_it_overlaps(tmp_path):
    exchanges, pick = invent(12, turns=2), random.Random(0)
    templated = [[turn for exchange in pick.sample(exchanges, 3) for turn in exchange] for _ in range(380)]
    prepared = run(tmp_path / "a", templated + invent(20, turns=2, seed=1))
    assert prepared.summary["dialogues"] == {"train": 380, "validation": 20, "test": 0}
    assert sum(turns in templated for turns in texts(prepared)[1]) >= 17
    assert "overlap with training" in prepared.describe()


@pytest.mark.parametrize(("templates", "copies"), [(13, 50), (60, 8)])
def test_no_template_is_held_out_whole(tmp_path, templates, copies):
    train, *_ = texts(run(tmp_path / "a", invent(templates, turns=2) * copies))
    assert len(set(map(tuple, train))) == templates


def test_tokens_that_cannot_spell_the_data_are_refused(tmp_path):
    english = Tokenizer.train(["what does the blue one cost"], TokenizerSettings())
    with pytest.raises(UserError, match="another language"):
        run(tmp_path / "a", [["сколько стоит", "сто рублей"], ["привет", "добрый день"]], english)


def test_given_files_are_kept_whole_and_their_overlap_is_counted(tmp_path):
    dialogues = invent(40)
    prepared = run(tmp_path / "a", dialogues[:30], validation_data=save(tmp_path / "v.jsonl", dialogues[27:]))
    assert prepared.summary["dialogues"] == {"train": 30, "validation": 13, "test": 0}
    assert prepared.summary["overlap"] == {"validation": 3}


@pytest.mark.parametrize(("names", "sizes"), [(SPLITS, [20, 20, 20]), (("train", "test"), [19, 1, 20])])
def test_a_folder_brings_its_own_splits(tmp_path, names, sizes):
    for name in names:
        save(tmp_path / "data" / f"{name}.jsonl", invent(20, seed=name))
    splits = texts(run(tmp_path / "a", str(tmp_path / "data")))
    assert list(map(len, splits)) == sizes
    assert splits[2] == sorted(invent(20, seed="test"))


def test_tokens_come_from_the_masked_training_text(tmp_path):
    validation = save(tmp_path / "v.jsonl", [["unseen", "unseen"]])
    prepared = run(tmp_path / "a", [["mail ann@example.org", "call 202 555 0143"]], validation_data=validation)
    assert prepared.tokenizer.decode(prepared.corpus("train").tokens) == "mail [email1] call [phone1]"
    assert (prepared.counts == np.bincount(prepared.corpus("train").tokens, minlength=prepared.tokenizer.size)).all()
    assert "▁unseen" not in prepared.tokenizer.pieces()
    assert not any(b"example" in path.read_bytes() for path in prepared.directory.rglob("*") if path.is_file())
    assert (
        run(tmp_path / "b", [["mail", "call"], ["call", "mail"]], prepared.tokenizer).tokenizer.model
        == prepared.tokenizer.model
    )


def test_preparation_is_whole_or_absent_and_happens_once(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Corpus, "write", interrupt)
        run(tmp_path / "a", invent(20))
    assert not (tmp_path / "a").exists()
    save(tmp_path / "a.partial" / "test.jsonl", [["left by a kill"]])
    assert run(tmp_path / "a", invent(20)).summary == run(tmp_path / "a", "no longer there").summary
    assert not (tmp_path / "a.partial").exists()
