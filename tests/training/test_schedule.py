import pytest

from tf_dialog.models.schedule import Schedule
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.training.callbacks.validation import is_due
from tf_dialog.training.state import State


def schedule(replies=64_000, **settings):
    return Schedule(TrainingSettings(**settings), replies)


def test_the_papers_rule_decays_whenever_the_loss_has_risen_twice():
    rule, state, rates = schedule(schedule="on_rise", rise_steps=1), State(), []
    for loss in 5, 6, 4, 5, 6, 7, 3:
        state.step += 1
        rule.observe(state, loss)
        rates.append(rule.rate(state))
    assert rates == [1, 1, 1, 1, 0.99, 0.99**2, 0.99**2]


def test_schedules_follow_the_steps_if_they_are_given_and_else_the_clock():
    state = State(step=25, seconds=30)
    assert schedule(max_steps=100, max_minutes=1).progress(state) == 0.25
    assert schedule(max_minutes=1).progress(state) == 0.5
    assert schedule(max_minutes=1).rate(state) == pytest.approx(0.5 / 0.97)


def test_the_discriminator_rises_and_falls_within_its_own_stretch():
    rule, start = schedule(max_steps=1000), {"step": 900}
    rates = [rule.discriminator_rate(State(step=step, adversarial_from=start)) for step in (900, 905, 910, 955, 1000)]
    assert rates == pytest.approx([0.1, 0.6, 1, 0.5, 0])
    assert rule.rate(State(step=910)) < 0.1
    assert schedule(schedule="on_rise").discriminator_rate(State(rises=7, adversarial_from={"rises": 6})) == 0.99


def test_however_short_a_run_its_last_step_is_adversarial():
    assert [schedule(max_steps=3, likelihood_share=0.9).warmed_up(State(step=n)) for n in range(3)] == [
        False,
        False,
        True,
    ]
    assert schedule(max_steps=1000, max_minutes=1, likelihood_share=0.9).warmed_up(State(step=5, seconds=55))


@pytest.mark.parametrize(
    ("settings", "state", "finished"),
    [
        ({"max_steps": 100}, State(step=99, seconds=1e6), False),
        ({"max_steps": 100, "max_minutes": 1}, State(step=5, seconds=60), True),
        ({}, State(step=5, seconds=1800), True),
        ({"max_epochs": 2}, State(step=2000), True),
        ({"replies": 20}, State(step=299), False),
        ({"patience": 3}, State(step=5, stale=3), True),
    ],
)
def test_what_ends_a_run(settings, state, finished):
    assert schedule(**settings).finished(state) == finished


@pytest.mark.parametrize(
    ("settings", "steps", "validated"),
    [
        ({"replies": 20}, 300, list(range(30, 301, 30))),
        ({"max_steps": 50}, 50, [20, 40]),
        ({"max_steps": 8000}, 1600, [500, 800, 1000, 1500, 1600]),
        ({"replies": 20, "checkpoint_steps": 140}, 300, [140, 280]),
    ],
)
def test_a_small_run_validates_often(settings, steps, validated):
    rule, state, found = schedule(**settings), State(), []
    for _ in range(steps):
        before, state.step = rule.progress(state), state.step + 1
        if is_due(state, settings.get("checkpoint_steps", 0), before, rule.progress(state)):
            found.append(state.step)
            state.validated_step = state.step
    assert found == validated
