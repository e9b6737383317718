"""The one decoding loop: training roll-outs, sampling, beam search, and both halves of a reply around a keyword."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.rules import Rules
from tf_dialog.decoding.search import IMPOSSIBLE, NO_CHOICE, Drafts, Search, Shortlist
from tf_dialog.layers.likeliest import Distribution, Question
from tf_dialog.layers.noise import Noise
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import BOS, EOS, PAD

_SPARE = 8  # tokens on a shortlist, to stand in for those that are struck out
OPENINGS = _SPARE


class Stepper(NamedTuple):
    """A decoder, one token at a time. Every tensor in `state` and `context` has a row for each draft."""

    advance: Callable[[tf.Tensor, tf.Tensor, Any, Any], tuple[Distribution, Any]]  # tokens, step, state, context
    state: Any  # what `advance` returns anew, beside the next token's distribution
    context: Any  # what it only reads


@dataclasses.dataclass(frozen=True)
class Request:
    search: Search
    noise: Noise
    width: int | tf.Tensor  # T
    limits: tf.Tensor  # [n] the most tokens of each reply, from 1 to T
    prefix: Replies | None = None  # forced first tokens
    breaks: np.ndarray | None = None  # [V] if given, the tokens that may follow a prefix
    # [n, OPENINGS] if given, the tokens of which one follows a prefix, or padding. The prefix then counts as certain.
    openings: tf.Tensor | None = None
    rules: Rules | None = None
    static: bool = False  # whether shapes must not change, as XLA needs
    remember: bool = False  # whether to fill `Drafts.choices`

    @property
    def reach(self) -> int | tf.Tensor:
        """How long shortlists are. A sampler needs just one token that the rules leave; a beam needs all of its own."""
        reach = self.search.reach
        if self.rules is None and self.breaks is None:
            return reach
        if self.breaks is not None or self.search.group > 1:
            return reach + _SPARE
        return (max if isinstance(reach, int) else tf.maximum)(reach, 1 + _SPARE)


class _Moving(NamedTuple):
    """What changes with each step."""

    token: tf.Tensor  # [n] the latest
    drafts: Drafts
    state: Any  # the stepper's
    trace: Any  # the rules'


class _Fixed(NamedTuple):
    """What changes only when finished rows are dropped."""

    rows: tf.Tensor  # [n] each draft's row in the request
    limits: tf.Tensor  # [n]
    reach: tf.Tensor  # [n, 1]
    context: Any  # the stepper's
    options: Any  # the search's
    prefix: Any
    openings: Any


def decode(stepper: Stepper, request: Request) -> Drafts:
    count, rules, prefix = tf.size(request.limits), request.rules, request.prefix
    zeros = tf.zeros([count], tf.int32)
    empty = Drafts(tf.zeros([count, request.width], tf.int32), zeros, tf.zeros([count]), zeros > 0)
    if request.remember:
        empty = empty._replace(choices=tf.fill([count, request.width, request.reach], NO_CHOICE))
    moving = _Moving(zeros + BOS, empty, stepper.state, rules.start(count) if rules else ())
    if prefix:
        prefix = prefix._replace(tokens=tf.pad(prefix.tokens, [[0, 0], [0, request.width]]))
    options = request.search.options(request.noise, request.width)
    reach = (zeros + request.reach)[:, None]
    openings = () if request.openings is None else request.openings
    fixed = _Fixed(tf.range(count), request.limits, reach, stepper.context, options, prefix or (), openings)

    def settled(moving: _Moving) -> tf.Tensor:
        """[n] A row that has finished stays in play as long as it has running rivals."""
        done, group = moving.drafts.done, request.search.group
        if group == 1:
            return done
        return tf.gather(tf.reduce_all(tf.reshape(done, [-1, group]), 1), tf.range(tf.size(done)) // group)

    def run_until(quota: tf.Tensor, step: tf.Tensor, moving: _Moving, fixed: _Fixed) -> tuple[tf.Tensor, _Moving]:
        return _loop(
            lambda _, moving: tf.reduce_sum(tf.cast(settled(moving), tf.int32)) < quota,
            lambda step, moving: (step + 1, _advance(stepper, request, step, moving, fixed)),
            (step, moving),
        )

    def run_and_drop(step: tf.Tensor, moving: _Moving, fixed: _Fixed, results: Drafts) -> tuple:
        step, moving = run_until(tf.size(fixed.rows) // 8 + 1, step, moving, fixed)
        results = tf.nest.map_structure(
            lambda whole, part: tf.tensor_scatter_nd_update(whole, fixed.rows[:, None], part), results, moving.drafts
        )
        return step, *take((moving, fixed), tf.where(~settled(moving))[:, 0]), results

    if request.static:
        drafts = run_until(count, tf.constant(0), moving, fixed)[1].drafts
    else:
        start = tf.constant(0), moving, fixed, empty
        drafts = _loop(lambda _, moving, *rest: tf.size(moving.token) > 0, run_and_drop, start)[-1]
    drafts = tf.nest.map_structure(lambda x, like: tf.ensure_shape(x, like.shape), drafts, empty)
    return tf.nest.map_structure(tf.stop_gradient, drafts)


def take(nest: Any, rows: tf.Tensor) -> Any:
    """These rows of every tensor in `nest`."""
    return tf.nest.map_structure(lambda x: None if x is None else tf.gather(x, rows), nest)


def _advance(stepper: Stepper, request: Request, step: tf.Tensor, moving: _Moving, fixed: _Fixed) -> _Moving:
    distribution, state = stepper.advance(moving.token, step, moving.state, fixed.context)
    last = fixed.limits <= step + 1
    shortlist = _shortlist(request, distribution, step, last, moving, fixed)
    token, gain, parents = request.search.choose(shortlist, moving.drafts, step, fixed.options)
    kept = (
        _remember(request, shortlist, step, moving, fixed) if request.remember else moving.drafts,
        state,
        moving.trace,
    )
    (tokens, lengths, log_probs, done, choices), state, trace = kept if parents is None else take(kept, parents)
    token = tf.where(done, PAD, token)
    drafts = Drafts(
        tf.where(tf.range(request.width) == step, token[:, None], tokens),
        tf.where(done, lengths, step + 1),
        log_probs + (tf.where(done, 0.0, gain) if parents is None else gain),
        done | last | (token == EOS),
        choices,
    )
    return _Moving(token, drafts, state, request.rules.extend(trace, token) if request.rules else ())


def _remember(request: Request, shortlist: Shortlist, step: tf.Tensor, moving: _Moving, fixed: _Fixed) -> Drafts:
    """Notes what this step chooses among."""
    considered = request.search.considers(shortlist, fixed.options) & (shortlist.log_probs > IMPOSSIBLE)
    choices = tf.where(considered & ~moving.drafts.done[:, None], shortlist.tokens, NO_CHOICE)
    choices = tf.pad(choices, [[0, 0], [0, request.reach - tf.shape(choices)[1]]], constant_values=NO_CHOICE)
    now = (tf.range(request.width) == step)[:, None]
    return moving.drafts._replace(choices=tf.where(now, choices[:, None], moving.drafts.choices))


def _shortlist(
    request: Request, distribution: Distribution, step: tf.Tensor, last: tf.Tensor, moving: _Moving, fixed: _Fixed
) -> Shortlist:
    """Rules look only at the likeliest tokens, so their cost does not grow with the vocabulary."""
    forced = tf.gather(fixed.prefix.tokens, [step], axis=1) if request.prefix else None
    k = request.reach if isinstance(request.search.reach, int) else tf.reduce_max(fixed.reach)
    named = forced if request.openings is None else tf.concat([forced, fixed.openings], 1)
    log_probs, tokens, forced_log_probs = distribution(Question(k, fixed.reach, named, request.search.scored))
    places = tf.range(tf.shape(tokens)[1])
    allowed = places < fixed.reach  # A row sees as far as it would if it were alone.
    if request.rules:
        allowed &= request.rules.allow(moving.trace, tokens, last[:, None])
        allowed &= tf.gather(tf.constant(request.rules.offsets == 0), tokens)
    if request.prefix:
        lengths = fixed.prefix.lengths[:, None]
        if request.breaks is not None:
            allowed &= tf.gather(request.breaks, tokens) | (lengths != step) | (step == 0)
        if request.openings is not None:
            opening = (step == lengths) & (fixed.openings[:, :1] != PAD)
            own = _openings(fixed.openings, tf.slice(forced_log_probs, [0, 1], [-1, -1]), tf.size(places))
            tokens, log_probs, allowed = (
                tf.where(opening, *both) for both in zip(own, (tokens, log_probs, allowed), strict=True)
            )
            forced_log_probs = 0.0
        forcing = step < lengths
        tokens, log_probs = tf.where(forcing, forced, tokens), tf.where(forcing, forced_log_probs, log_probs)
        allowed = tf.where(forcing, places == 0, allowed)
    if request.rules or request.prefix:
        # A row that may say nothing that it would like to says no more.
        stuck = ~tf.reduce_any(allowed, 1, keepdims=True)
        tokens, allowed = tf.where(stuck, EOS, tokens), tf.where(stuck, places == 0, allowed)
    return Shortlist(tokens, log_probs, allowed)


def _openings(tokens: tf.Tensor, log_probs: tf.Tensor, k: tf.Tensor) -> Shortlist:
    spare = [[0, 0], [0, k - OPENINGS]]
    tokens, log_probs = tf.pad(tokens, spare), tf.pad(log_probs, spare)
    log_probs, order = tf.math.top_k(tf.nn.log_softmax(tf.where(tokens == PAD, IMPOSSIBLE, log_probs)), k)
    tokens = tf.gather(tokens, order, batch_dims=1)
    return Shortlist(tokens, log_probs, tokens != PAD)


def _loop(condition: Callable, body: Callable, start: tuple) -> tuple:
    """`tf.while_loop`, in which only the last axis of float tensors is known to keep its size."""

    def shape(x: tf.Tensor) -> tf.TensorShape:
        known = x.dtype.is_floating and x.shape.rank > 1
        return tf.TensorShape([*[None] * (x.shape.rank - known), *x.shape[x.shape.rank - known :]])

    return tf.while_loop(condition, body, start, tf.nest.map_structure(shape, start), parallel_iterations=1)
