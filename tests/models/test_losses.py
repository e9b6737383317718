"""Each loss against NumPy. Only what is random (noise, drawn replies, split words) is taken from the model."""

import functools
import itertools

import numpy as np
import pytest
import tensorflow as tf
import tiny
from reference import Reference, cosine, cross_entropy, l2_pool, rms_norm, rows
from scipy.special import expit, log_softmax, logsumexp, softmax

from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.keyword import draw_split
from tf_dialog.scorers.scorer import Pairs
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import BOS, EOS, UNK

BATCHER = tiny.batcher()
BATCH = next(BATCHER.epoch())
QUERIES, REPLIES, DISTRACTORS = rows(BATCH.history), rows(BATCH.replies), rows(BATCH.distractors)
TOKENS = sum(map(len, REPLIES))
HALVES = "asynchronous", "separate", "synchronous"
plain_model = functools.partial(tiny.model, copy=False, recall=0, reward_baseline=False, matching=False)


def observe(model, chance=lambda step, cache: ()):
    """The model's losses, its latent noise (None if it has none), and whatever `chance` draws."""

    @tf.function(input_signature=[BATCHER.spec], autograph=False)
    def both(batch):
        step = model.training_step(batch)
        cache = step.read(model.generator)
        return model.objective.losses(step), cache[0].latent, chance(step, cache)

    logs, latent, drawn = tf.nest.map_structure(np.array, both(BATCH))
    return logs, latent if model.generator.latent else [None] * len(REPLIES), drawn


def draw(model, step, cache):
    return step.roll_out(model.generator, cache, model.objective.sampler)[0].replies


def close(value):
    return pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(
    "settings", [{"copy": True}, {"copy": True, "recall": 9}, {"attention": False, "tied": False, "residual": False}]
)
def test_hred(settings):
    model = plain_model("hred", **settings)
    net = Reference(model)
    expected = sum(net.nll(*pair).sum() for pair in zip(net.encode_dialogues(BATCH.history), REPLIES, strict=True))
    assert observe(model)[0]["generator_loss"] == close(expected / TOKENS)


@pytest.mark.parametrize("bootstrapping", [True, False])
@pytest.mark.parametrize("sampling", ["categorical", "uniform", "gaussian"])
@pytest.mark.parametrize("level", ["word", "utterance"])
def test_aboots(level, sampling, bootstrapping):
    alpha, beta = 0.7, 0.9
    variant = {"discrimination": level, "sampling": sampling, "discriminator_bootstrapping": bootstrapping}
    model = plain_model("aboots", alpha=alpha, beta=beta, sampling_top_k=3, **variant)
    logs, latents, drawn = observe(model, lambda step, cache: draw(model, step, cache))
    net, generator, discriminator, scores, ranks = Reference(model), 0, 0, [], []

    columns = net.encode_dialogues(BATCH.history), REPLIES, DISTRACTORS, rows(drawn), latents
    for encoding, reply, distractor, sample, latent in zip(*columns, strict=True):
        forced = net.log_softmaxes(encoding, reply, latent).argmax(1)
        true, *fakes, free = (net.discriminate(encoding[0], y) for y in (reply, forced, distractor, sample))
        q = np.broadcast_to(expit(free[0]), len(sample))
        generator += beta * net.nll(encoding, reply, latent).sum()
        generator += alpha * (-q.sum() if sampling == "gaussian" else q @ net.nll(encoding, sample))
        discriminator += cross_entropy(true[0], beta) + sum(cross_entropy(logits, 0) for logits, _ in fakes)
        discriminator += bootstrapping * cross_entropy(free[0], np.clip(cosine(free[1], true[1]), 0, 1))
        scores.append([expit(logits).mean() for logits, _ in (true, *fakes, free)])
        ranks += [
            (row > row[y]).sum() for row, y in zip(net.log_softmaxes(encoding, sample, latent), sample, strict=True)
        ]

    assert logs["generator_loss"] == close(generator / TOKENS)
    assert logs["discriminator_loss"] == close(discriminator / (TOKENS if level == "word" else len(REPLIES)))
    names = "true", "teacher_forced", "distractor", "sample"
    assert [logs[f"score_of_{name}"] for name in names] == close(np.mean(scores, 0))
    assert set(ranks) == ({0} if sampling == "gaussian" else {0, 1, 2})


@pytest.mark.parametrize("copy", [False, True])
def test_a_reward_baseline_centres_q_and_weights_the_distribution_that_was_drawn_from(copy):
    model = plain_model("aboots", beta=0.0, reward_baseline=True, sampling_top_k=3, tau=0.7, copy=copy)
    logs, _, drawn = observe(model, functools.partial(draw, model))
    net, q, nll = Reference(model), [], []
    for encoding, sample in zip(net.encode_dialogues(BATCH.history), rows(drawn), strict=True):
        q += [*expit(net.discriminate(encoding[0], sample)[0])]
        for row, token in zip(net.log_softmaxes(encoding, sample) / 0.7, sample, strict=True):
            nll.append(logsumexp(np.sort(row)[-3:]) - row[token])
    assert logs["generator_loss"] == pytest.approx((q - np.mean(q)) @ nll / TOKENS, rel=1e-3)


def test_the_matcher_tells_true_replies_from_the_pool_and_scales_the_reward():
    model = plain_model("aboots", beta=0.0, matching=True, recall=5)

    def chance(step, cache):
        drawn, judged = draw(model, step, cache), step.batch.replies
        return (
            drawn,
            model.objective.warm_up_losses(step)["matcher_loss"],
            model.scorer.score_each(Pairs(cache[0], judged)),
        )

    (logs, _, (drawn, matching_loss, scores)), net = observe(model, chance), Reference(model)
    cache, pool, rewarded, contrasted = net.encode_dialogues(BATCH.history), rows(BATCH.pool), 0, 0
    own = np.array(list(map(net.match, cache, REPLIES, strict=True)))
    for encoding, sample in zip(cache, rows(drawn), strict=True):
        q = expit(net.discriminate(encoding[0], sample)[0]) * expit(net.match(encoding, sample))
        rewarded += q @ net.nll(encoding, sample)
        contrasted += cross_entropy(np.array([net.match(encoding, y) for y in pool]) - np.log(len(pool)), 0)
    assert scores == close(expit(own))
    assert matching_loss == close((contrasted + cross_entropy(own - np.log(len(pool)), 1)) / len(REPLIES))
    assert logs["generator_loss"] == close(rewarded / TOKENS)


def backward_half(reply, split):
    return [*reply[:split][::-1], EOS]


@pytest.mark.parametrize("name", ["seq2seq", "seq2bf"])
def test_seq2bf_and_seq2seq(name):
    model = plain_model(name, attention=False)
    net, both = Reference(model), name == "seq2bf"
    logs, _, splits = observe(
        model, lambda step, _: draw_split(step.batch.replies, model.generator.breaks, step.noise).ends if both else ()
    )
    expected = 0
    for row, (query, reply) in enumerate(zip(QUERIES, REPLIES, strict=True)):
        expected += net.nll(net.encode_turn("encoder", net.embed(query, "encoder.embedding")), reply).sum()
        if both:
            encoding = net.encode_turn("backward_encoder", net.embed(query, "backward_encoder.embedding"))
            expected += net.nll(
                encoding, backward_half(reply, splits[row]), name="backward", table="backward.embedding"
            ).sum()
    assert logs["generator_loss"] == close(expected / TOKENS)


def halves_nll(net, encoding, reply, start, end):
    """-log p of each token of the reply, given where its keyword lies, and of the mark before the first."""
    halves = net.settings.halves
    if halves == "synchronous":
        right, left = net.both_sides(encoding, reply[start:], [BOS] * (end - start) + backward_half(reply, start))
        return [*left[end - start :][::-1], *right]
    before = net.nll(encoding, backward_half(reply, end), name="backward")[::-1]
    seen = 0 if halves == "asynchronous" else start
    return [*before, *net.nll(encoding, reply[seen:])[end - seen :]]


@pytest.mark.parametrize("halves", HALVES)
def test_aboots_bf_learns_a_drawn_split_and_reinforces_the_one_that_it_sampled(halves):
    model = plain_model("aboots_bf", halves=halves, copy=True)

    def chance(step, cache):
        drawn, _ = step.roll_out(model.generator, cache, model.objective.sampler)
        return drawn, draw_split(step.batch.replies, model.generator.breaks, step.noise)

    logs, _, (drawn, taught) = observe(model, chance)
    net, expected = Reference(model), 0
    assert len(set(drawn.path.ends - drawn.path.starts)) > 1
    for row, encoding in enumerate(net.encode_dialogues(BATCH.history)):
        reply, sample = REPLIES[row], rows(drawn.replies)[row]
        expected += sum(halves_nll(net, encoding, reply, taught.starts[row], taught.ends[row]))
        if halves == "asynchronous":  # The forward decoder learns the first half too.
            expected += net.nll(encoding, reply)[: taught.ends[row]].sum()
        q = expit(net.discriminate(encoding[0], sample)[0])
        rewards = [q[0] * (drawn.choices[row, 0] >= 0).any(), *q]
        expected += np.dot(rewards, halves_nll(net, encoding, sample, drawn.path.starts[row], drawn.path.ends[row]))
        assert all(token in choices for token, choices in zip(sample, drawn.choices[row, 1:], strict=False))
    assert logs["generator_loss"] == close(expected / TOKENS)


@pytest.mark.parametrize("halves", HALVES)
def test_a_keyword_models_probability_of_a_reply_is_the_sum_over_its_words(halves):
    model = plain_model("aboots_bf", halves=halves)
    net, call = Reference(model), tf.function(model.call, input_signature=[BATCHER.spec], autograph=False)
    found = np.array([call(BATCH._replace(seeds=BATCH.seeds + shift)) for shift in range(200)], float)
    exact = []
    for encoding, reply, own in zip(net.encode_dialogues(BATCH.history), REPLIES, found.T, strict=True):
        edges = [0, *(i for i, token in enumerate(reply) if i and model.vocabulary.breaks[token])]
        total = logsumexp([-sum(halves_nll(net, encoding, reply, *word)) for word in itertools.pairwise(edges)])
        exact.append(len(edges) <= 5)
        if exact[-1]:
            np.testing.assert_allclose(own, total, rtol=1e-4)
        else:  # Four words stand in for all, without bias.
            assert np.mean(np.exp(own - total)) == pytest.approx(1, abs=0.2)
    assert set(exact) == {False, True}


def test_vhred():
    model = plain_model("vhred")
    model.progress.assign(0.4)
    logs, _, (normals, lots) = observe(
        model, lambda s, _: (s.noise.fork("posterior").normal(100), s.noise.fork("words").uniform(12))
    )
    net, expected = Reference(model), 0

    def gaussian(name, x):
        mean, spread = np.split(
            net.linear(f"{name}.2", np.tanh(net.linear(f"{name}.1", np.tanh(net.linear(f"{name}.0", x))))), 2
        )
        return mean, np.sqrt(np.logaddexp(0, spread) + 1e-4)

    for encoding, reply, normal, lot in zip(net.encode_dialogues(BATCH.history), REPLIES, normals, lots, strict=True):
        m0, s0 = gaussian("prior", encoding[0])
        m1, s1 = gaussian(
            "posterior", np.concatenate([encoding[0], l2_pool(net.stack("encoder.words", net.embed(reply)))])
        )
        heard = [UNK if chance < 0.25 else token for token, chance in zip(reply, lot, strict=False)]
        expected += net.nll(encoding, reply, [m1 + s1 * normal], heard).sum()
        expected += 0.4 * np.sum(np.log(s0 / s1) + (s1**2 + (m1 - m0) ** 2) / (2 * s0**2) - 0.5)
    assert logs["generator_loss"] == close(expected / TOKENS)


@pytest.mark.parametrize(("level", "trust", "train"), [("word", 0.75, 0.99), ("utterance", 0.1, 0.2)])
def test_hredgan(level, trust, train, monkeypatch):
    monkeypatch.setattr("tf_dialog.objectives.hredgan.TRUST_DISCRIMINATOR_ABOVE", trust)
    monkeypatch.setattr("tf_dialog.objectives.hredgan.TRAIN_DISCRIMINATOR_BELOW", train)
    model = plain_model("hredgan", noise_level=level)
    (logs, latents, _), net, nll, true, fake = observe(model), Reference(model), 0, [], []
    for encoding, reply, latent in zip(net.encode_dialogues(BATCH.history), REPLIES, latents, strict=True):
        nll += net.nll(encoding, reply, latent).sum()
        true += [*net.discriminate(encoding[0], reply)[0]]
        fake += [*net.discriminate(encoding[0], net.log_softmaxes(encoding, reply, latent).argmax(1))[0]]
    accuracy = np.mean([*np.greater(true, 0), *np.less(fake, 0)])
    assert 0.2 < accuracy < 0.75  # so that the two cases open opposite gates
    assert (latents.shape[1] > 1) == (level == "word")
    assert logs["generator_loss"] == close((nll + (accuracy > trust) * cross_entropy(fake, 1)) / TOKENS)
    assert logs["discriminator_loss"] == close(
        (accuracy < train) * (cross_entropy(true, 1) + cross_entropy(fake, 0)) / TOKENS
    )


def test_daim():
    model = plain_model("daim")

    def chance(step, cache):
        reverse = model.objective.reverse
        mirrored = step.read(reverse, History(*step.batch.replies, ()))
        return [
            step.roll_out(by, e, Sampler(1))[0].replies for e, by in ((cache, model.generator), (mirrored, reverse))
        ]

    (logs, latents, fakes), net = observe(model, chance), Reference(model)
    ahead, back = ("encoder", "forward"), ("reverse_encoder", "reverse")
    generator = discriminator = 0
    for weight, own, other, *columns in (
        (1, ahead, back, QUERIES, REPLIES, rows(fakes[0])),
        (0.5, back, ahead, REPLIES, QUERIES, rows(fakes[1])),
    ):
        for source, target, fake, latent in zip(*columns, latents, strict=True):
            encoding = net.encode_turn(own[0], net.embed(source))
            real, made = (cosine(encoding[0], net.stack("discriminator", net.embed(y)).mean(0)) for y in (target, fake))
            game = 2 * np.arctanh((real - made) / 2.01) / len(REPLIES)
            information = net.nll(net.encode_turn(other[0], net.embed(fake)), source, latent, name=other[1]).sum()
            generator += weight * (
                (net.nll(encoding, target, latent, name=own[1]).sum() + 0.1 * information) / TOKENS + game
            )
            discriminator -= weight * game
    assert (logs["generator_loss"], logs["discriminator_loss"]) == close((generator, discriminator))


def test_transformer():
    model = plain_model("transformer", layers=1)
    net, expected, row = Reference(model), 0, 0

    def place(tokens):
        angles = np.arange(len(tokens))[:, None] / 10000 ** (np.arange(0, 8, 2) / 8)
        return net.embed(tokens) * 8**0.5 + np.stack([np.sin(angles), np.cos(angles)], 2).reshape(-1, 8)

    def attend(name, x, memory, mask=0):
        def project(part, x):
            return (
                np.einsum("te,ehd->htd", x, net.w[f"{name}.heads/{part}/kernel"])
                + net.w[f"{name}.heads/{part}/bias"][:, None]
            )

        heads = softmax(project("query", x) @ project("key", memory).mT / 2**0.5 + mask, 2) @ project("value", memory)
        return (
            np.einsum("htd,hde->te", heads, net.w[f"{name}.heads/attention_output/kernel"])
            + net.w[f"{name}.heads/attention_output/bias"]
        )

    def feed(name, x):
        return x + net.linear(f"{name}.down", np.maximum(net.linear(f"{name}.up", rms_norm(x)), 0))

    for length in BATCH.history.dialogue_lengths:
        joined = []
        for query, reply in zip(QUERIES[row : row + length], REPLIES[row : row + length], strict=True):
            joined += query
            x = place(joined[::-1][:12])
            memory = rms_norm(feed("encoder.0", x + attend("encoder.0.own", rms_norm(x), rms_norm(x))))
            y = place([BOS, *reply[:-1]])
            y = y + attend("forward.0.own", rms_norm(y), rms_norm(y), np.triu(np.full((len(y),) * 2, -np.inf), 1))
            y = feed("forward.0", y + attend("forward.0.memory", rms_norm(y), memory))
            y = rms_norm(y - net.embed([BOS, *reply[:-1]]) * 8**0.5)
            logits = y @ net.w["embedding/table"].T + net.w["forward.output/token_bias"]
            expected -= log_softmax(logits, 1)[range(len(reply)), reply].sum()
        row += length
    assert observe(model)[0]["generator_loss"] == close(expected / TOKENS)


def test_the_split_word_is_any_whole_word_drawn_afresh():
    model, tokenizer = plain_model("seq2bf"), tiny.tokenizer()
    ids = [*tokenizer.encode(["You need qxz, Ada"])[0], EOS]
    replies = Replies(tf.tile([ids], [200, 1]), tf.fill([200], len(ids)))
    splits = draw_split(
        replies, model.generator.breaks, model.training_step(BATCH._replace(seeds=np.arange(200))).noise
    ).ends
    halves = {tokenizer.decode(ids[:split]) for split in splits.numpy()}
    assert halves == {"You", "You need", "You need qxz", "You need qxz,", "You need qxz, Ada"}
