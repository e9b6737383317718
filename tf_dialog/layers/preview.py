"""A quicker way to the likeliest tokens, for serving: score the commoner ones roughly, then the best exactly."""

import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_dialog.layers.likeliest import Answer, Distribution, Question, likeliest, padding, softmax

_RESCORED = 3, 7  # tokens for each that is wanted
_GREEDY_AGREEMENT, _TOP_K_AGREEMENT = 0.99, 0.995
_CHECKED_TOP_K = 10
_SMALLEST_TABLE = 1_000_000  # numbers; a smaller one is quick as it is, and more so when several rows share it
_FEWEST_TOKENS = 1024
_NEVER = -1e9


class Preview(tf.Module):
    """Logits of some `tokens` from a table of low rank. With no `basis` they are exact, and of every token."""

    def __init__(self, table: np.ndarray, bias: np.ndarray, tokens: np.ndarray, basis: np.ndarray | None) -> None:
        super().__init__()
        spare = padding(len(tokens))
        self.table = tf.Variable(np.pad(np.float32(table), [(0, 0), (0, spare)]))  # [r, F], as CPUs like it laid out
        self.bias = tf.Variable(np.pad(np.float32(bias), (0, spare), constant_values=_NEVER))  # [F]
        self.basis = None if basis is None else tf.Variable(np.float32(basis))  # [H, r]
        self._tokens = np.pad(np.int32(tokens), (0, spare))
        self.rank, self.size = (None, None) if basis is None else table.shape
        self.rescored = _RESCORED[0]
        self._unseen = 0.0  # how much the logarithm of the softmax's denominator falls short, on average

    @classmethod
    def exact(cls, kernel: np.ndarray, bias: np.ndarray) -> Preview:
        return cls(kernel.T, bias, np.arange(len(bias)), None)

    @classmethod
    def fit(
        cls, kernel: np.ndarray, bias: np.ndarray, states: np.ndarray, counts: np.ndarray, rows: int = 1
    ) -> Preview:
        """The smallest table that finds the exact search's tokens, or else the exact search.

        It is fitted to half of the decoder's validation `states [N, H]`, and checked on the other half. `rows` is
        how many replies are written at once.
        """
        fitted, held_out = np.array_split(states, 2)
        (size, width), exact = kernel.shape, cls.exact(kernel, bias)
        if kernel.size < _SMALLEST_TABLE * min(rows, 4) or len(fitted) < 2 * width:
            return exact
        # Where states are white, the logits' principal directions are the best of each rank.
        mean = fitted.mean(0)
        root = np.linalg.cholesky(np.cov(fitted.T) + 1e-6 * np.eye(width))
        whitened = kernel @ root.astype(np.float32)
        weighted = whitened * np.sqrt(counts[:, None] + 1, dtype=np.float32)
        directions = np.linalg.eigh(whitened.T @ weighted).eigenvectors[:, ::-1]
        wanted, commonest = exact._top(kernel, bias, held_out), np.argsort(-counts, kind="stable")

        def agrees(found: np.ndarray) -> bool:  # [N, 10] whether each wanted token was found
            return found[:, 0].mean() >= _GREEDY_AGREEMENT and found.mean() >= _TOP_K_AGREEMENT

        lists = [commonest[: size // part] for part in (16, 8, 4, 2, 1)]
        lists = [tokens for tokens in lists if len(tokens) > _FEWEST_TOKENS and agrees(np.isin(wanted.tokens, tokens))]
        shapes = itertools.product((width // 8, width // 4, 3 * width // 8), lists)
        for rank, tokens in sorted(shapes, key=lambda shape: shape[0] * len(shape[1])):
            basis, table = np.linalg.solve(root.T, directions[:, :rank]), (whitened[tokens] @ directions[:, :rank]).T
            preview = cls(table, (bias + kernel @ mean)[tokens] - mean @ basis @ table, tokens, basis)
            for preview.rescored in _RESCORED:
                found = preview._top(kernel, bias, held_out)
                if agrees((wanted.tokens[..., None] == found.tokens[:, None]).any(2)):
                    preview._unseen = float(np.mean(found.log_probs[:, 0] - wanted.log_probs[:, 0]))
                    return preview
        return exact

    def bind(self, kernel: tf.Tensor, bias: tf.Tensor, offsets: np.ndarray) -> Callable[[tf.Tensor], Distribution]:
        """As `Output.bind_for_search`, given the true `kernel [V, H]` and `bias`."""
        table, rough_bias = tf.convert_to_tensor(self.table), self.bias + offsets[self._tokens]
        if self.basis is None:
            return lambda states: softmax(tf.nn.bias_add(states @ table, rough_bias), offsets)
        basis = tf.convert_to_tensor(self.basis)

        def answer(states: tf.Tensor, question: Question) -> Answer:
            rough = tf.nn.bias_add(states @ basis @ table, rough_bias)
            count = tf.minimum(self.rescored * question.k, len(self._tokens))
            guesses, columns = likeliest(rough, count)
            tokens = tf.gather(self._tokens, columns)
            own = tf.range(count) < self.rescored * question.reach  # what each row would rescore if alone
            exact = _logits_of(states, kernel, bias, tf.concat([tokens, *_if_any(question.named)], 1))
            listed = tf.where(own, exact[:, :count] + tf.gather(offsets, tokens), _NEVER)

            # The softmax's denominator is the rough one, with the rescored tokens' terms put right.
            peak = tf.maximum(guesses[:, :1], tf.reduce_max(listed, 1, keepdims=True))
            corrections = tf.where(own, tf.exp(listed - peak) - tf.exp(guesses - peak), 0.0)
            total = sum(tf.reduce_sum(terms, 1, keepdims=True) for terms in (tf.exp(rough - peak), corrections))
            normaliser = peak + tf.math.log(tf.maximum(total, 1e-6)) + self._unseen
            logits, places = tf.math.top_k(listed, question.k)
            return Answer(logits - normaliser, tf.gather(tokens, places, batch_dims=1), exact[:, count:] - normaliser)

        return lambda states: lambda question: answer(states, question)

    def _top(self, kernel: np.ndarray, bias: np.ndarray, states: np.ndarray) -> Answer:
        predict = self.bind(tf.constant(kernel), tf.constant(bias), np.zeros_like(bias))
        question = Question(_CHECKED_TOP_K, tf.constant([[_CHECKED_TOP_K]]), None, scored=True)
        parts = np.array_split(states, len(states) // 256 + 1)
        log_probs, tokens = zip(*(predict(tf.constant(part))(question)[:2] for part in parts), strict=True)
        return Answer(np.concatenate(log_probs), np.concatenate(tokens), None)


def _if_any(tensor: tf.Tensor | None) -> list[tf.Tensor]:
    return [] if tensor is None else [tensor]


def _logits_of(states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """[n, H], [n, m] -> [n, m]. Rows share most of their tokens, so one product serves them all."""
    distinct, places = tf.unique(tf.reshape(tokens, [-1]))
    logits = tf.transpose(tf.matmul(tf.gather(kernel, distinct), states, transpose_b=True))  # the quicker way round
    return tf.gather(logits + tf.gather(bias, distinct), tf.reshape(places, tf.shape(tokens)), batch_dims=1)
