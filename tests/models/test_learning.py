"""Models learn small made-up tasks, from the weights that they start with by default."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny

from tf_dialog.data.batches import Batcher
from tf_dialog.layers.noise import Noise
from tf_dialog.models.registry import build_model
from tf_dialog.models.schedule import Schedule, ScheduleSettings
from tf_dialog.models.scheduler import Scheduler
from tf_dialog.models.settings import DeviceSettings, ModelSettings
from tf_dialog.objectives import hredgan
from tf_dialog.scorers.scorer import Pairs

STATES, NOUNS = list(tiny.TOPICS), list(tiny.TOPICS.values())


def batcher(texts, size=24):
    return Batcher(tiny.corpus(texts), size, max_turns=4, max_tokens=9)


def new_model(name, texts, **settings):
    keras.utils.set_random_seed(0)
    vocabulary = tiny.tokenizer().vocabulary(np.bincount(tiny.corpus(texts).tokens, minlength=tiny.tokenizer().size))
    settings = {"width": 32, "layers": 1, "attention": False, "copy": False, "max_turn_tokens": 9, **settings}
    model = build_model(ModelSettings(name, max_turns=4, **settings), vocabulary, DeviceSettings("packed", "float32"))
    model.compile()
    return model


def fit(model, texts, steps, likelihood_share=0.9):
    scheduler = Scheduler(Schedule(ScheduleSettings(max_steps=steps, likelihood_share=likelihood_share)), 0.02)
    model.fit(batcher(texts * 4).dataset(), steps_per_epoch=steps, callbacks=[scheduler], verbose=0)


def scores(model, batch):
    """[R] the discriminator's, for the true replies."""
    encoding = model.generator.encoding(model.generator.prefill(batch.history, Noise(batch.seeds)))
    return model.objective.discriminator.score_each(Pairs(encoding, batch.replies))


def for_each_state_and_noun(function, dialogue):
    """[states, nouns] what `function` gives for the last reply of each dialogue."""
    function = tf.function(function, input_signature=[batcher([dialogue("cold", "bed")]).spec], autograph=False)
    batches = (next(batcher([dialogue(*pair)]).epoch()) for pair in itertools.product(STATES, NOUNS))
    return np.reshape([function(batch)[-1] for batch in batches], (len(STATES), len(NOUNS)))


def test_the_context_vector_alone_remembers_what_was_said_three_turns_earlier():
    def dialogue(state, noun):
        return [f"I am {state}.", "Good luck.", "Thank you!", "Ask Bo.", f"You need the {noun}."]

    texts = list(itertools.starmap(dialogue, tiny.TOPICS.items()))
    model = new_model("hred", texts, recall=0, width=64)
    fit(model, texts, 250)
    assert np.exp(np.diag(for_each_state_and_noun(model.call, dialogue))).min() > 0.8  # Chance is a sixth.


@pytest.mark.parametrize("discrimination", ["word", "utterance"])
def test_the_papers_discriminator_tells_the_true_reply_from_distractors(discrimination):
    def dialogue(state, noun):
        return [f"I am {state}.", f"You need the {noun}."]

    texts = list(itertools.starmap(dialogue, tiny.TOPICS.items()))
    model = new_model("aboots", texts, matching=False, discrimination=discrimination)
    fit(model, texts, 300, likelihood_share=0.3)
    judged = for_each_state_and_noun(lambda batch: scores(model, batch), dialogue)
    assert judged.argmax(1).tolist() == list(range(len(STATES)))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("aboots", {}),
        ("aboots", {"reward_baseline": False, "discrimination": "utterance"}),
        ("aboots", {"sampling": "gaussian", "beta": 0.0}),
        ("aboots", {"sampling": "uniform", "sampling_top_k": 2}),
        ("aboots_bf", {}),
        ("hredgan", {}),
        ("daim", {}),
    ],
)
def test_the_generator_moves_toward_what_its_discriminator_rewards(name, settings, monkeypatch):
    """Two replies are equally common. A discriminator is taught to like one of them, and is then held still."""
    monkeypatch.setattr(hredgan, "TRUST_DISCRIMINATOR_ABOVE", -1.0)  # This one cannot tell true from fake.
    texts = [["I am cold.", f"You need the {noun}."] for noun in ("bed", "book")]
    model, both = new_model(name, texts, matching=False, dropout=0, **settings), next(batcher(texts).epoch())
    both = tf.nest.map_structure(tf.constant, both)
    fit(model, texts, 60, likelihood_share=0.99)
    start, critic, optimizers = model.get_weights(), model.weight_groups["discriminator"], model.optimizers

    @tf.function(autograph=False)
    def teach(liked):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(scores(model, both) - liked))
        optimizers["discriminator"].apply(tape.gradient(loss, critic), critic)

    log_probs, chances = tf.function(lambda: model.call(both), autograph=False), []
    for liked in np.float32([[0.8, 0.2], [0.2, 0.8]]):  # At 0 and 1 it would have no slope to follow.
        model.set_weights(start)
        optimizers["discriminator"].learning_rate = 0.02
        for _ in range(60):
            teach(liked)
        optimizers["discriminator"].learning_rate, optimizers["generator"].learning_rate = 0.0, 0.002
        batches = iter(batcher(texts * 12).dataset())
        for _ in range(40):
            model.train_function(batches)
        chances.append(tf.nn.softmax(log_probs()).numpy()[0])
    assert chances[0] > chances[1] + 0.05
