"""The optimizer: AdamW, SGD or RMSprop, made for large tables and long unattended runs."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from tf_dialog.layers.base import Role
from tf_dialog.models.settings import OptimizerSettings

_ADAM_DECAYS = 0.9, 0.98
_RMSPROP_DECAY = 0.99
_EPSILON = 1e-8


@keras.saving.register_keras_serializable("tf_dialog")
class FusedOptimizer(keras.optimizers.Optimizer):
    """Unlike Keras' own, it updates a weight with one fused kernel, touches only the embedding rows that were used,
    clips after the replicas' gradients are added up, and skips a step whose gradient is not finite."""

    def __init__(self, settings: OptimizerSettings | None = None, name: str = "fused") -> None:
        settings = settings or OptimizerSettings()
        super().__init__(learning_rate=float(settings.learning_rate), name=name)
        self.settings = settings
        self.skipped = self.add_variable((), dtype="int64", name="skipped")

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        slots = {"adam": ("mean", "square"), "rmsprop": ("square",), "sgd": ()}[self.settings.optimizer]
        self._slots = {v.path: [self.add_variable_from_reference(v, slot) for slot in slots] for v in variables}

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, **dataclasses.asdict(self.settings)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(OptimizerSettings.from_dict(config), config["name"])

    def apply(self, grads: Sequence[Any], trainable_variables: Any = None) -> None:
        """Call it in each replica. Nothing here branches: a skipped step is a step of size zero."""
        pairs = [(g, v) for g, v in zip(grads, trainable_variables, strict=True) if g is not None]
        gradients, replicas = [g for g, _ in pairs], tf.distribute.get_replica_context()
        if replicas.num_replicas_in_sync > 1:
            gradients = replicas.all_reduce("sum", [tf.convert_to_tensor(g) for g in gradients])
        gradients = [_merge_rows(g) if isinstance(g, tf.IndexedSlices) else g for g in gradients]
        norm = tf.linalg.global_norm(gradients)
        finite = tf.cast(tf.math.is_finite(norm), tf.float32)
        scale = tf.where(finite > 0, tf.minimum(1.0, self.settings.clip_norm / norm), 0.0)
        for gradient, (_, variable) in zip(gradients, pairs, strict=True):
            sparse = isinstance(gradient, tf.IndexedSlices)
            values = tf.math.multiply_no_nan(gradient.values if sparse else gradient, scale)
            self._update(variable, values, gradient.indices if sparse else None, finite)
        for counter, amount in (self.iterations, 1), (self.skipped, 1 - finite):
            tf.raw_ops.AssignAddVariableOp(resource=counter.value.handle, value=tf.cast(amount, counter.dtype))

    def _update(self, variable: keras.Variable, gradient: tf.Tensor, rows: tf.Tensor | None, finite: tf.Tensor) -> None:
        """`gradient` is for these `rows` of the variable, or for all of it."""
        rule, rate, weights = self.settings.optimizer, finite * self.learning_rate, variable.value
        slots = [slot.value for slot in self._slots[variable.path]]
        role = getattr(variable, "role", None)
        if rule == "rmsprop" and role is Role.EMBEDDING:
            rule, rate = "sgd", rate / _EPSILON**0.5
        if rule == "sgd":
            if rows is None:
                tf.raw_ops.ResourceApplyGradientDescent(var=weights.handle, alpha=rate, delta=gradient)
            else:
                _add(weights, rows, -rate * gradient)
            return

        # The moments stand still in a skipped step, and for a token that took no part in this one.
        moves, per_token = finite, role is not None
        if per_token:
            moves = tf.sign(tf.reduce_max(tf.abs(gradient), list(range(1, gradient.shape.rank)), keepdims=True))
        if rule == "rmsprop":
            square = _average(slots[0], rows, tf.square(gradient), moves * (1 - _RMSPROP_DECAY))
            _add(weights, rows, -rate * gradient * tf.math.rsqrt(square + _EPSILON))
            return

        steps = tf.cast(self.iterations + 1, tf.float32)
        shares, powers = [moves * (1 - decay) for decay in _ADAM_DECAYS], [decay**steps for decay in _ADAM_DECAYS]
        shrinkage = self.settings.weight_decay if len(variable.shape) > 1 else 0.0
        if per_token:
            mean, square = map(_average, slots, (rows, rows), (gradient, tf.square(gradient)), shares, strict=True)
            step = tf.sqrt(1 - powers[1]) / (1 - powers[0]) * mean * tf.math.rsqrt(square + _EPSILON**2)
            _add(weights, rows, -rate * moves * (step + shrinkage * _read(weights, rows)))
        else:
            if shrinkage:
                tf.raw_ops.ResourceApplyGradientDescent(var=weights.handle, alpha=rate * shrinkage, delta=weights)
            tf.raw_ops.ResourceApplyAdam(
                var=weights.handle, m=slots[0].handle, v=slots[1].handle, grad=gradient, lr=rate, epsilon=_EPSILON,
                beta1=1 - shares[0], beta2=1 - shares[1], beta1_power=powers[0], beta2_power=powers[1],
            )  # fmt: skip


def _merge_rows(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    rows, places = tf.unique(gradient.indices)
    return tf.IndexedSlices(tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows)), rows)


def _average(slot: tf.Variable, rows: tf.Tensor | None, value: tf.Tensor, share: tf.Tensor) -> tf.Tensor:
    """Moves a running average toward `value`, and returns it."""
    old = _read(slot, rows)
    change = share * (value - old)
    _add(slot, rows, change)
    return old + change


def _read(variable: tf.Variable, rows: tf.Tensor | None) -> tf.Tensor:
    return tf.convert_to_tensor(variable) if rows is None else tf.gather(variable, rows)


def _add(variable: tf.Variable, rows: tf.Tensor | None, change: tf.Tensor) -> None:
    """Changes this replica's copy alone: every replica makes the same change."""
    if rows is None:
        tf.raw_ops.AssignAddVariableOp(resource=variable.handle, value=change)
    else:
        tf.raw_ops.ResourceScatterAdd(resource=variable.handle, indices=rows, updates=change)
