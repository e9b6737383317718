"""Maximum likelihood by teacher forcing."""

from tf_dialog.objectives.objective import Logs, Objective
from tf_dialog.objectives.step import TrainingStep


class Likelihood(Objective):
    def losses(self, step: TrainingStep) -> Logs:
        return {"generator_loss": step.nll(step.teach(self.generator)[1])}

    def warm_up_losses(self, step: TrainingStep) -> Logs:
        """An objective that adds to likelihood begins with likelihood alone."""
        return Likelihood.losses(self, step)
