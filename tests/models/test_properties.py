"""What holds for every model."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf
import tiny

from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, take
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.layers.noise import Noise
from tf_dialog.models.settings import MODELS
from tf_dialog.text.sequences import Replies

BATCHER = tiny.batcher()
BATCH = next(BATCHER.epoch())


def traced(function, batcher=BATCHER, **options):
    return tf.function(function, input_signature=[batcher.spec], autograph=False, **options)


def weights(model):
    return {weight.path: weight.numpy() for weight in model.trainable_weights}


@pytest.mark.parametrize("name", MODELS)
def test_stepwise_decoding_equals_teacher_forcing(name):
    model = tiny.model(name)

    def both(batch):
        noise = Noise(batch.seeds)
        encodings = model.encode(batch.history, noise)
        drafts = model.generator.write(encodings, Request(Sampler(5), noise, 12, tf.fill(tf.shape(batch.seeds), 12)))
        run = model.generator.forward.force(encodings[0], Replies(*drafts[:2]), noise)
        return drafts.log_probs, -run.layout.sum(run.losses())

    np.testing.assert_allclose(*traced(both)(BATCH), rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "search"),
    [*((name, Sampler(2)) for name in ("aboots", "seq2bf", "vhred", "transformer")), ("hred", BeamSearch(4, 1.0))],
)
def test_drafts_that_share_a_context_are_written_as_they_would_be_apart(name, search):
    model = tiny.model(name)

    def both(batch):
        rows = tf.repeat(tf.range(1, tf.size(batch.seeds), 2), 4)
        request = Request(search, Noise(tf.range(tf.size(rows, tf.int64))), 9, 9 - rows % 3 * 3)
        if name == "seq2bf":  # two keywords for each context
            keywords = take(batch.replies.tokens[:, :2], tf.range(tf.size(rows)) // 2 % 3)
            request = dataclasses.replace(request, prefix=Replies(keywords, rows % 3))
        encodings = model.generator.encode(batch.history, Noise(batch.seeds))
        ways = take(encodings, rows), tuple(encoding.fan_out(rows) for encoding in encodings)
        written = [model.generator.write(model.vary(way, request.noise), request) for way in ways]
        return *written, ways[1][0].memory

    apart, together, memory = traced(both)(BATCH)
    assert len(memory) == len(together.tokens) // 4
    assert len(np.unique(apart.tokens, axis=0)) > 3
    np.testing.assert_array_equal(together.tokens, apart.tokens)
    np.testing.assert_allclose(together.log_probs, apart.log_probs, rtol=1e-4)


@pytest.mark.parametrize("name", ["aboots", "hredgan", "daim"])
def test_a_context_judges_several_replies_as_it_would_each(name):
    model, rows = tiny.model(name), np.int32([1, 1, 3, 3])

    def both(batch):
        (encoding,), replies = model.encode(batch.history, Noise(batch.seeds)), take(batch.replies, np.arange(4))
        return [model.judge(take(encoding, own), replies) for own in (rows, rows[::2])]

    np.testing.assert_allclose(*traced(both)(BATCH), rtol=1e-5)


@pytest.mark.parametrize("name", ["hred", "seq2seq", "transformer"])
def test_a_reply_depends_on_earlier_turns_alone_and_not_on_padding_or_neighbours(name):
    log_probs = traced(tiny.model(name).call)
    turns = ["I am cold.", "You need the blanket.", "Thank you!", "Good luck."]

    def scores(*texts):
        batch = next(tiny.batcher(texts).epoch())
        start = 0 if batch.history.dialogue_lengths[0] == 3 else batch.history.dialogue_lengths[0]
        littered = tf.nest.map_structure(lambda x: np.where(x == 0, 7, x) if np.ndim(x) == 2 else x, batch)
        return log_probs(littered).numpy()[start : start + 3]

    alone = scores(turns)
    np.testing.assert_allclose(scores(turns, ["Bo, I feel so tired today! " * 3] * 3), alone, rtol=1e-5)
    np.testing.assert_allclose(scores([*turns[:2], "Where is the bed?", "Ask Cy."])[0], alone[0], rtol=1e-5)
    assert (abs(scores(["Why am I sick?", *turns[1:]])[1] - alone[1]) > 1e-4) == (name != "seq2seq")


@pytest.mark.parametrize("name", MODELS)
def test_the_padded_step_compiles_once_and_makes_the_packed_update(name):
    """With dropout, sampled softmax and free-running samples: a row's randomness does not depend on the layout."""
    results = []
    for padded in False, True:
        model = tiny.model(name, "padded" if padded else "packed", layers=1, dropout=0.2, softmax_samples=100)
        batcher, before = tiny.batcher(padded=padded), weights(model)
        step = traced(model.train_step, batcher, jit_compile=padded)
        logs = [step(batch) for batch, _ in zip(batcher.stream(), range(2), strict=False)]
        results.append((logs, weights(model)))
        assert step.experimental_get_tracing_count() == 1
        unchanged = [path for path, value in weights(model).items() if (value == before[path]).all()]
        assert [path for path in unchanged if not path.endswith("key/bias")] == []  # That one cancels in a softmax.
    assert all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(batcher.spec))
    tf.nest.map_structure(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), *results)


@pytest.mark.parametrize("sampling", ["categorical", "gaussian"])
def test_each_loss_trains_its_own_weights(sampling):
    model = tiny.model("aboots", layers=1, sampling=sampling, beta=0.0, copy=False)  # Only drawn replies teach it.

    def gradients(batch):
        with tf.GradientTape(persistent=True) as tape:
            logs = model.losses(model.lesson(batch))
        everything = {weight.path: weight for weight in model.trainable_weights if sampling == "categorical"}
        own = {weight.path: weight for weight in model.trained_by("generator_loss")}
        return tape.gradient(logs["discriminator_loss"], everything), tape.gradient(
            logs["generator_loss"], own | everything
        )

    judging, writing = (
        {path for path, g in found.items() if g is not None and np.any(tf.convert_to_tensor(g))}
        for found in traced(gradients)(BATCH)
    )
    critic = {weight.path for weight in model.trained_by("discriminator_loss")}
    assert critic == {path for path in weights(model) if path.startswith("discriminator")}
    assert judging == (critic if sampling == "categorical" else set())
    assert writing == weights(model).keys() - critic


def test_two_steps_on_one_batch_draw_different_samples():
    model = tiny.model("aboots", layers=1)

    def draw(batch):
        lesson = model.lesson(batch)
        return model.roll_out(model.encode(batch.history, lesson.noise), lesson, model.sampler).tokens

    draw = traced(draw)
    first = draw(BATCH).numpy()
    model.optimizer.iterations.assign_add(1)
    assert (first != draw(BATCH).numpy()).any()


def test_bfloat16_gives_nearly_the_float32_log_probabilities():
    exact, rough = (
        traced(tiny.model("hred", precision=precision).call)(BATCH) for precision in ("float32", "bfloat16")
    )
    np.testing.assert_allclose(rough, exact, rtol=0.01)


@pytest.mark.parametrize(("name", "optimizer"), [("aboots", None), ("hred", "adam")])
def test_a_model_is_an_ordinary_keras_model(name, optimizer):
    model = tiny.model(name, layers=1)
    model.compile(optimizer)
    before = model.evaluate(BATCHER.dataset(), steps=3, verbose=0, return_dict=True)["perplexity"]
    history = model.fit(BATCHER.dataset(), steps_per_epoch=40, verbose=0).history
    assert "generator_loss" in history
    assert model.evaluate(BATCHER.dataset(), steps=3, verbose=0, return_dict=True)["perplexity"] < 0.95 * before
