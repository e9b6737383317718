"""The tutorial's desk, from scratch: facts, suggestions, approved replies, the page, updates and deletions."""

import json
import re
import shutil

import pytest
import tiny
from playwright.sync_api import expect, sync_playwright

import tf_dialog
from tf_dialog import cli, export, sample_desk
from tf_dialog.runs.run import Run
from tf_dialog.training import job

pytestmark = pytest.mark.xdist_group("desk")

ONCE = "Take the towpath behind the bakery."
PRICE = [
    {"role": "user", "content": "How much is it to replace a saddle?"},
    {"role": "tool", "content": "part: saddle; price: $47; next slot: Friday at 3 pm"},
]


def write(path, chats):
    path.write_text("".join(json.dumps(chat) + "\n" for chat in chats))
    return str(path)


def stored(run_dir):
    return b"".join(path.read_bytes() for path in run_dir.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def run_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    messages = [{"role": "user", "content": "How do I get there?"}, {"role": "assistant", "content": ONCE}]
    chats = [
        *sample_desk.conversations(500, subjects=["repairs", "orders", "hours"]),
        *[{"id": "Ticket-X", "messages": messages}] * 9,
    ]
    flags = {"width": 48, "layers": 1, "batch_size": 32, "max_steps": 500, "learning_rate": 0.02, "candidates": 12}
    flags |= {"model": "hred", "checkpoint_steps": 500, "tuning_replies": 64, "validation_replies": 64, "dropout": 0.0}
    return job.train({"data": write(folder / "desk.jsonl", chats), "run_dir": str(folder / "run"), **flags}).path


@pytest.fixture(scope="module")
def model(run_dir):
    with tf_dialog.load(run_dir) as model:
        yield model


@pytest.fixture
def copy(run_dir, tmp_path):
    return shutil.copytree(run_dir, tmp_path / "run")


def test_a_reply_gives_the_facts_figure_and_invents_none(model):
    assert "$47" in model.reply(PRICE)
    assert "$47" in model.suggest(PRICE)[0].text
    assert not any(re.search(r"\$\d", c.text) for c in model.generate(PRICE[:1], seed=0, temperature=1.5))
    assert model.reply(["When are you open?"]) == "We are open every day from 9 am to 6 pm."


def test_a_customers_words_are_never_a_fact_and_a_fact_outlasts_a_cut(model):
    typed = [PRICE[0], {"role": "user", "content": PRICE[1]["content"]}]
    assert model.score(typed, ["A new saddle is $47."]) != model.score(PRICE, ["A new saddle is $47."])
    joined = [{"role": "user", "content": "\n".join(message["content"] for message in PRICE)}]
    assert model.reply(joined) == model.reply([joined[0]["content"]])
    later = [{"role": role, "content": "Thanks."} for role in ["assistant", "user"] * 40]
    with_fact, without = (model.score(start + later, ["It is $47."])[0].log_prob for start in (PRICE, PRICE[:1]))
    assert with_fact != without


def test_suggestions_differ_in_what_they_do_and_name_their_source(model):
    chats = [chat["messages"] for chat in sample_desk.conversations(20, 1, ["repairs", "orders"])]
    found = model.suggest([chat[:i] for chat in chats for i in range(len(chat)) if chat[i]["role"] == "assistant"])
    assert sum(map(bool, found)) > 0.8 * len(found)
    assert {suggestion.source for own in found for suggestion in own} == {"written", "past"}
    for own in found:
        assert sum("?" not in suggestion.text for suggestion in own) <= 1
        assert sum("order number" in suggestion.text for suggestion in own) <= 1
        assert all(0.25 <= suggestion.confidence <= 1 for suggestion in own)


@pytest.mark.parametrize(
    "question", ["¿Cuánto cuesta cambiar el sillín?", "Who won the football match?", "xkqz vbnm", "你好吗"]
)
def test_an_unfamiliar_question_gets_none(model, question):
    assert model.suggest([question]) == []


@pytest.mark.parametrize("prefix", ["That", "That wou", "That would ", "A new sad", "A  new s", "That would be $4"])
def test_suggestions_go_on_from_what_was_typed(model, prefix):
    first, *_ = found = model.suggest(PRICE, prefix)
    assert all(suggestion.text.startswith(prefix) for suggestion in found)
    assert " ".join(first.text.split()) in (
        "That would be $47 for the saddle, with fitting.",
        "A new saddle is $47, fitted.",
    )


def test_a_row_whose_roles_do_not_fit_gets_empty_outputs(model):
    outputs = model.predict("suggest", context="When are you open?", roles=["u", "uu"], prefix="")
    assert outputs["replies"].astype(bool).any(1).tolist() == outputs["confidence"].any(1).tolist() == [True, False]
    assert model.predict("serving_default_with_roles", context="Hi", roles="x")["reply"].tolist() == [""]


def test_a_reply_sent_to_one_customer_is_no_past_reply(run_dir):
    assert ONCE.encode() in stored(run_dir / "data")
    assert ONCE.encode() not in stored(run_dir / "export")
    assert b"Glad to help." in stored(run_dir / "export")


def test_only_approved_replies_are_said_and_the_run_keeps_the_list(copy, tmp_path):
    approved = ["We are open every day, 9 am to 6 pm. Call [phone].", "Please give me your order number.", "Welcome!"]
    (file := tmp_path / "approved.txt").write_text("\n".join([*approved, *(f"Filler {i}." for i in range(50_000))]))
    flags = [f"--run_dir={copy}", f"--approved_replies={file}", "--only_approved", "--precision=0.4"]
    export.main(cli.parse(flags, export.ExportSettings, export.DecodingSettings))
    file.unlink()
    assert Run.open(copy).approved_replies({})[:3] == approved
    with tf_dialog.load(copy) as model:
        assert [s[::2] for s in model.suggest(["When are you open?"])] == [(approved[0], "approved")]
        assert model.reply(["Where is my order?"]) == model.beam(["Where is my order?"])[0].text == approved[1]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_works_by_keyboard_on_a_phone_and_shows_text_as_text(run_dir):
    quiet = ["--disable-background-networking", "--disable-quic"]
    with tf_dialog.Server(run_dir, port=0, rest_port=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, requests = browser.new_page(viewport={"width": 340, "height": 640}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(server.url)
        for message in PRICE:
            page.locator(f"#{message['role']}").press_sequentially(message["content"] + "\n")
        page.keyboard.type("That wou")
        expect(page.locator("#suggestions li").first).to_have_text(
            re.compile(r"That would be \$47.*\d+% · written"), timeout=30_000
        )
        page.keyboard.press("Alt+1")
        page.keyboard.press("Enter")
        page.keyboard.type(markup := "<img src=x onerror=alert(1)>" + "z" * 90)
        page.keyboard.press("Enter")
        expect(page.locator("#conversation li")).to_contain_text(["saddle?", "$47", "That would be $47", markup])
        expect(page.get_by_role("status")).to_contain_text("No suggestion", timeout=30_000)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        assert all(url.startswith((server.url, "data:")) for url in requests)


def test_an_update_learns_a_new_subject_keeps_the_old_and_is_made_once(copy, tmp_path):
    flags = {
        "run_dir": str(copy),
        "update": write(tmp_path / "week.jsonl", sample_desk.conversations(100, 2, ["returns"])),
    }
    (verdict,) = job.train(flags).report()["updates"]
    before, after = verdict["perplexity_before"], verdict["perplexity_after"]
    assert (verdict["published"], after["new"] < before["new"] / 2, after["old"] < 1.05 * before["old"]) == (True,) * 3
    with tf_dialog.load(copy / "export/2") as model:
        assert re.search("30 days|receipt", model.reply(["Can I return a pedal?"]))
        assert "$47" in model.reply(PRICE)
    job.train(flags), job.train({"run_dir": str(copy)})
    assert sorted(path.name for path in copy.glob("export/*")) == ["1", "2"]
    assert not (copy / "revision").exists()


def test_an_update_that_is_no_better_publishes_nothing_but_keeps_its_conversations(copy, tmp_path):
    week, before = (
        write(tmp_path / "week.jsonl", sample_desk.conversations(40, 2, ["stock"])),
        stored(copy / "checkpoints"),
    )
    run = job.train({"run_dir": str(copy), "update": week, "learning_rate": 0.0, "max_steps": 1})
    assert (run.report()["updates"][0]["published"], stored(copy / "checkpoints")) == (False, before)
    assert [path.name for path in copy.glob("export/*")] == ["1"]
    assert b"sold out" in stored(copy / "data")


def test_an_excluded_conversation_leaves_every_file_even_if_the_job_is_cut_short(copy, tmp_path, monkeypatch):
    (file := tmp_path / "gone.txt").write_text("ticket-y\n")
    flags = {"run_dir": str(copy), "exclude": str(file), "max_steps": 20}
    with pytest.raises(tf_dialog.UserError, match="no conversation or speaker 'ticket-y'"):
        job.train(flags)
    file.write_text("ticket-x\n")
    remove = shutil.rmtree

    def interrupt(path, **options):
        remove(path, **options)
        if path == copy / "checkpoints":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", interrupt)
        job.train(flags)
    run = job.train(flags)
    assert (run.checkpoints.steps(), [path.name for path in copy.glob("export/*")]) == ([20], ["2"])
    assert b"towpath" not in stored(copy)
    assert b"ticket-x" not in stored(copy).lower()


def test_evaluate_gives_the_desks_figures_beside_retrievals(run_dir, tmp_path):
    flags = (
        f"--run_dir={run_dir}",
        "--split=validation",
        "--keep_leaks",
        "--ranked_replies=0",
        f"--output_dir={tmp_path}",
    )
    assert "Keystrokes saved" in tiny.run("evaluate", *flags).stdout
    figures = json.loads((tmp_path / "comparison.json").read_text())["suggestions"]
    assert figures["run"]["invented_figures"] < figures["retrieval"]["invented_figures"]
    assert "Coverage" in (tmp_path / "suggestions.svg").read_text()
