"""Keras' own `fit` follows the schedules of `train`."""

import keras
import pytest
import tiny

from tf_dialog.errors import UserError


def rates(model, **options):
    history = model.fit(tiny.batcher().dataset(), steps_per_epoch=1, verbose=0, **options).history
    return history["learning_rate"]


def test_the_schedule_survives_saving_and_is_taken_up_at_the_initial_epoch(tmp_path):
    model = tiny.model("seq2seq", layers=1)
    model.compile()
    highest, first = model.optimizer.settings.learning_rate, rates(model, epochs=4)
    assert first == pytest.approx([highest * share for share in (0.1, 0.75 / 0.97, 0.5 / 0.97, 0.25 / 0.97)])
    model.save(tmp_path / "model.keras")
    assert rates(keras.saving.load_model(tmp_path / "model.keras"), epochs=4, initial_epoch=2) == first[2:]


def test_an_endless_dataset_needs_a_number_of_steps():
    model = tiny.model("seq2seq", layers=1)
    model.compile()
    with pytest.raises(UserError, match="steps_per_epoch"):
        model.fit(tiny.batcher().dataset())
