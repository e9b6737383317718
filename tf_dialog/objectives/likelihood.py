"""Maximum likelihood by teacher forcing."""

from tf_dialog.generators.generator import Cache
from tf_dialog.objectives.objective import Logs, Objective
from tf_dialog.objectives.step import TrainingStep


class Likelihood(Objective):
    def losses(self, step: TrainingStep) -> Logs:
        return self.likelihood(step, step.read(self.generator))

    def warm_up_losses(self, step: TrainingStep) -> Logs:
        """An objective that adds to likelihood begins with likelihood alone."""
        return Likelihood.losses(self, step)

    def likelihood(self, step: TrainingStep, cache: Cache) -> Logs:
        return {"generator_loss": step.nll(self.generator.teacher_force(cache, step.batch.replies, step.noise))}
