"""A decoder's run over replies that are known."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.output import Output
from tf_dialog.layers.pointer import copied_losses
from tf_dialog.layers.softmax_samples import SoftmaxSamples


class Pass(NamedTuple):
    """A decoder's teacher-forced run over some replies."""

    output: Output
    layout: Layout
    states: tf.Tensor  # [N, H]
    labels: tf.Tensor  # [N]
    positions: tf.Tensor  # [N] where in the reply, read left to right, each label stands
    copying: tuple = ()  # for `copied_losses`

    def losses(self, samples: SoftmaxSamples | None = None) -> tf.Tensor:
        """[N] -log p of each token, and 0 at padding."""
        losses = self.output.losses(self.states, self.labels, samples)
        return (copied_losses(losses, *self.copying) if self.copying else losses) * self.layout.weights

    def log_probs(self) -> tf.Tensor:
        """[R] by the full softmax."""
        return -self.layout.sum(self.losses())
