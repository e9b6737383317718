"""What holds for every model."""

import dataclasses
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny

from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, take
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.layers.noise import Noise
from tf_dialog.models.settings import MODELS
from tf_dialog.models.weights import named_variables
from tf_dialog.scorers.scorer import Pairs
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import EOS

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
        cache = model.training_step(batch).read(model.generator)
        drafts = model.generator.write(cache, Request(Sampler(5), noise, 12, tf.fill(tf.shape(batch.seeds), 12)))
        return drafts.log_probs, model.generator.forward.force(cache[0], Replies(*drafts[:2]), noise).log_probs()

    np.testing.assert_allclose(*traced(both)(BATCH), rtol=1e-4)


@pytest.mark.parametrize("search", [Sampler(5), BeamSearch(2, 1.0)])
@pytest.mark.parametrize("halves", ["separate", "synchronous"])
def test_halves_are_written_around_the_keyword_as_teacher_forcing_scores_them(halves, search):
    model, rows = tiny.model("seq2bf", layers=1, halves=halves), np.repeat(np.arange(6, dtype=np.int32), 4)
    for output in model.generator.outputs:  # Every half ends in good time.
        output.bias.assign_add(4 * np.float32(np.arange(output.size) == EOS))
    keywords = Replies(BATCH.replies.tokens[np.arange(len(rows)) // 2 % 3, :3], rows % 4)

    def both(batch, rows, keywords):
        generator, noise = model.generator, Noise(tf.range(tf.size(rows, tf.int64)))
        cache = generator.prefill(batch.history, Noise(batch.seeds))
        request = Request(search, noise, 99, tf.fill(tf.shape(rows), 99), keywords)
        drafts, split, _ = generator.write_halves(generator.fan_out(cache, rows), request)
        passes = generator.force_halves(take(cache, rows), Replies(*drafts[:2]), split, noise)
        return drafts, split.starts, sum(run.log_probs() for run in passes)

    specs = [
        BATCHER.spec,
        BATCHER.spec.replies.lengths,
        Replies(tf.TensorSpec([None, 3], tf.int32), BATCHER.spec.replies.lengths),
    ]
    drafts, starts, log_probs = tf.function(both, input_signature=specs, autograph=False)(BATCH, rows, keywords)
    np.testing.assert_allclose(drafts.log_probs, log_probs, rtol=1e-4)
    for tokens, start, keyword, length in zip(drafts.tokens.numpy(), starts.numpy(), *keywords, strict=True):
        assert tokens[start : start + length].tolist() == keyword[:length].tolist()
        assert not length or model.vocabulary.breaks[tokens[start + length]]
    assert starts.numpy().max() > 0 or search.group > 1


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
        cache = model.generator.prefill(batch.history, Noise(batch.seeds))
        ways = take(cache, rows), model.generator.fan_out(cache, rows)
        written = [model.generator.write(model.generator.vary(way, request.noise), request) for way in ways]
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
        (encoding,), replies = model.training_step(batch).read(model.generator), take(batch.replies, np.arange(4))
        return [model.scorer.score(Pairs(take(encoding, own), replies)) for own in (rows, rows[::2])]

    apart, together = traced(both)(BATCH)
    assert (apart.shape, together.shape) == ((4, 1), (2, 2))
    np.testing.assert_allclose(np.ravel(apart), np.ravel(together), rtol=1e-5)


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


@pytest.mark.parametrize(
    ("name", "halves"), [*((name, "asynchronous") for name in MODELS), ("aboots_bf", "synchronous")]
)
def test_the_padded_step_compiles_once_and_makes_the_packed_update(name, halves):
    """With dropout, sampled softmax and free-running samples: a row's randomness does not depend on the layout."""
    results = []
    for padded in False, True:
        model = tiny.model(
            name, "padded" if padded else "packed", layers=1, dropout=0.2, softmax_samples=100, halves=halves
        )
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
            logs = model.objective.losses(model.training_step(batch))
        everything = {weight.path: weight for weight in model.trainable_weights if sampling == "categorical"}
        own = {weight.path: weight for weight in model.weight_groups["generator"]}
        return tape.gradient([logs["discriminator_loss"], logs["matcher_loss"]], everything), tape.gradient(
            logs["generator_loss"], own | everything
        )

    judging, writing = (
        {path for path, g in found.items() if g is not None and np.any(tf.convert_to_tensor(g))}
        for found in traced(gradients)(BATCH)
    )
    critic = {weight.path for group in ("discriminator", "matcher") for weight in model.weight_groups[group]}
    assert critic == {path for path in weights(model) if path.startswith("discriminator")}
    assert judging == (critic if sampling == "categorical" else set())
    assert writing == weights(model).keys() - critic


def test_two_steps_on_one_batch_draw_different_samples():
    model = tiny.model("aboots", layers=1)

    def draw(batch):
        step = model.training_step(batch)
        return step.roll_out(model.generator, step.read(model.generator), model.objective.sampler)[0].replies.tokens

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


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_loads_with_its_weights_and_optimizers(name, tmp_path):
    model = tiny.model(name, layers=1, optimizer="adam")
    for variable in named_variables(model).values():
        variable.assign_add(np.ones(variable.shape, variable.dtype))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.get_config() == model.get_config()
    assert loaded.optimizer.settings == model.optimizer.settings
    np.testing.assert_equal(*({key: x.numpy() for key, x in named_variables(m).items()} for m in (model, loaded)))


def test_a_callback_ends_the_warm_up_and_sets_each_groups_rate():
    model, moved = tiny.model("aboots", layers=1), []
    model.warming_up, seen = True, weights(model)

    def look(number, logs):
        now, groups = weights(model), model.weight_groups.items()
        moved.append({group for group, own in groups if any((now[w.path] != seen[w.path]).any() for w in own)})
        seen.update(now)
        model.warming_up = False
        model.optimizers["generator"].learning_rate = 0.0

    callback = keras.callbacks.LambdaCallback(on_epoch_end=look)
    model.fit(BATCHER.dataset(), epochs=2, steps_per_epoch=1, callbacks=[callback], verbose=0)
    assert moved == [{"generator", "matcher"}, {"discriminator", "matcher"}]


@pytest.mark.parametrize(
    ("name", "left_out"), [("aboots", "discriminator.(ahead|back|head)"), ("daim", "reverse"), ("hredgan", "none")]
)
def test_serving_needs_only_the_generator_and_the_scorer(name, left_out):
    model = tiny.model(name, layers=1)
    assert {w.path for w in model.served_weights} == {path for path in weights(model) if not re.match(left_out, path)}
