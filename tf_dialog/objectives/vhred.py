"""VHRED (Serban et al. 2017): the evidence lower bound, with word dropout and a KL weight that rises over the run."""

import tensorflow as tf

from tf_dialog.generators.variational import VariationalGenerator
from tf_dialog.objectives.objective import Logs, Objective
from tf_dialog.objectives.step import TrainingStep
from tf_dialog.text.tokenizer import UNK

WORD_DROPOUT = 0.25


class EvidenceBound(Objective):
    generator: VariationalGenerator

    def losses(self, step: TrainingStep) -> Logs:
        batch, noise, generator = step.batch, step.noise, self.generator
        (encoding,), kl = generator.infer(generator.prefill(batch.history, noise), batch.replies, noise)
        dropped = noise.fork("words").uniform(batch.replies.tokens.shape[1]) < WORD_DROPOUT
        run = generator.forward.force(encoding, batch.replies, noise, tf.where(dropped, UNK, batch.replies.tokens))
        kl = tf.reduce_sum(kl) / batch.total_tokens
        return {"generator_loss": step.nll([run]) + step.progress * kl, "kl": kl}
