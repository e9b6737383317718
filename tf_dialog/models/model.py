"""The Keras model: a generator joined to the objective that trains it."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch, Batcher
from tf_dialog.data.corpus import Corpus
from tf_dialog.errors import UserError
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.softmax_samples import SoftmaxSamples
from tf_dialog.models.hardware import serving_config, training_config
from tf_dialog.models.named import NAMED_MODELS, GeneratorBuilder, pretrained_generator
from tf_dialog.models.optimizer import FusedOptimizer
from tf_dialog.models.schedule import Schedule, ScheduleSettings, ScheduleState
from tf_dialog.models.scheduler import Scheduler
from tf_dialog.models.settings import DeviceSettings, ModelSettings
from tf_dialog.objectives.objective import Logs
from tf_dialog.objectives.step import TrainingStep
from tf_dialog.pretrained.base import FROM_SCRATCH, Base, Bases
from tf_dialog.scorers.scorer import Scorer
from tf_dialog.text.tokenizer import Tokenizer, Vocabulary


@keras.saving.register_keras_serializable("tf_dialog")
class DialogueModel(keras.Model):
    """A callback may set `progress`, `warming_up`, and the learning rate of each of the `optimizers`."""

    train_function: Any  # Keras sets it.

    def __init__(
        self,
        settings: ModelSettings,
        vocabulary: Vocabulary,
        device: DeviceSettings | None,
        bases: Bases = FROM_SCRATCH,
    ) -> None:
        """With no `device` to train on, it is built for serving. Pretrained parts wait for `load_bases`."""
        super().__init__(name=settings.model, dtype="float32")
        self.settings, self.vocabulary, self.device, self._bases = settings, vocabulary, device, lambda: bases
        self.config = training_config(settings, device) if device else serving_config(settings)
        build_generator, objective, self.mixes_keywords = NAMED_MODELS[settings.model]
        if bases.generator:
            self.config = dataclasses.replace(self.config, width=bases.generator.config["hidden_size"])
            self.generator = pretrained_generator(bases.generator, settings, vocabulary, self.config)
        else:
            self.generator = build_generator(GeneratorBuilder(settings, vocabulary, self.config))
        encoder = {"encoder": bases.encoder} if bases.encoder else {}
        self.objective = objective(self.generator, settings, vocabulary, **encoder)
        self.progress = tf.Variable(1.0, trainable=False)  # how much of the run is over, for losses with a schedule
        self.held_out_nll = keras.metrics.Mean(name="held_out_nll")
        self._warming_up = self._default_optimizer = False
        self.built = True

    @property
    def bases(self) -> Bases:
        return self._bases()  # Keras would rebuild a tuple that it is given to hold.

    @property
    def scorer(self) -> Scorer | None:
        return self.objective.scorer

    @property
    def warming_up(self) -> bool:
        """Whether a step follows the objective's `warm_up_losses`. It may be changed in the middle of `fit`."""
        return self._warming_up

    @warming_up.setter
    def warming_up(self, value: bool) -> None:
        changed, self._warming_up = value != self._warming_up, value
        if changed and self.train_function:
            self.make_train_function(force=True)

    @property
    def weight_groups(self) -> dict[str, list[keras.Variable]]:
        """Every trainable weight, in the group whose loss and optimizer change it."""
        owners: dict[int, str] = {}
        for group, layers in self.objective.groups.items():
            owners = {id(weight): group for layer in layers for weight in layer.trainable_weights} | owners
        return {group: [w for w in self.trainable_weights if owners[id(w)] == group] for group in self.objective.groups}

    @property
    def served_weights(self) -> list[keras.Variable]:
        """Those that replying needs."""
        layers = filter(None, [self.generator, self.scorer])
        return list({id(weight): weight for layer in layers for weight in layer.weights}.values())

    def call(self, batch: Batch) -> tf.Tensor:
        """[R] the log-probability of each true reply."""
        return self.generator.true_log_probs(batch.history, batch.replies, Noise(batch.seeds))

    def load_bases(self, tokenizer: Tokenizer) -> None:
        """Reads the pretrained weights from their folders."""
        generator, encoder = self.bases
        try:
            if generator:
                self.generator.load(generator)
            if encoder:
                self.objective.matcher.load(encoder, tokenizer.pieces())
        except (LookupError, ValueError) as error:
            raise UserError(
                f"the pretrained weights do not fit their config.json and tokenizer.json: {error}"
            ) from None

    def batcher(self, corpus: Corpus, size: int, seed: int = 0) -> Batcher:
        """Batches as this model reads them."""
        settings, streamed, padded = self.settings, bool(self.generator.tokens_read), self.config.layout.static
        corpus = corpus.with_facts() if settings.read_facts else corpus
        return Batcher(
            corpus, size, settings.max_turns, settings.max_turn_tokens, seed=seed, padded=padded, streamed=streamed
        )

    def compile(self, optimizer: Any = None, discriminator_optimizer: Any = None, **options: Any) -> None:
        """Each optimizer is any of Keras', or by default a `FusedOptimizer`. The padded layout is compiled with XLA.

        A group of weights with no optimizer given for it gets a copy of the one before.
        """
        whole_step = self.config.layout.static and not tf.distribute.has_strategy()
        super().compile(optimizer or FusedOptimizer(), **{"jit_compile": whole_step, **options})
        given, optimizers, last = {"generator": self.optimizer, "discriminator": discriminator_optimizer}, {}, None
        for group, weights in self.weight_groups.items():
            last = optimizers[group] = keras.optimizers.get(given.get(group) or keras.optimizers.serialize(last))
            last.build(weights)
        self.optimizers, self._default_optimizer = optimizers, optimizer is None

    def fit(self, x: Any, *, callbacks: Sequence[keras.callbacks.Callback] | None = None, **options: Any) -> Any:
        """With the default optimizer, it follows the schedules of `train` over its `epochs * steps_per_epoch` steps.

        With an optimizer or a `Scheduler` of your own, the schedules are yours too.
        """
        callbacks = list(callbacks or ())
        if self._default_optimizer and not any(isinstance(callback, Scheduler) for callback in callbacks):
            steps = options.get("steps_per_epoch") or int(x.cardinality())
            if steps < 1:
                raise UserError("give `fit` its steps_per_epoch: the dataset has no known end to schedule for.")
            schedule = Schedule(ScheduleSettings(max_steps=options.get("epochs", 1) * steps))
            start = ScheduleState(step=options.get("initial_epoch", 0) * steps)
            callbacks.insert(0, Scheduler(schedule, self.optimizer.settings.learning_rate, start))
        return super().fit(x, callbacks=callbacks, **{"shuffle": False, **options})

    def make_train_function(self, force: bool = False) -> None:
        """Traced once, from the dataset's spec. Keras' own is traced again when a batch has fewer rows."""
        if self.train_function and not force:
            return
        step = tf.function(self.train_step, jit_compile=True, autograph=False) if self.jit_compile else self.train_step

        def train_function(iterator: Iterator[Batch]) -> Logs:
            strategy, batch = self.distribute_strategy, next(iterator)
            logs = strategy.run(step, (batch,)) | {"tokens": batch.total_tokens, "read_tokens": batch.read_tokens}
            return {name: strategy.experimental_local_results(value)[0] for name, value in logs.items()}

        self.train_function = train_function if self.run_eagerly else tf.function(train_function, autograph=False)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras would average the replicas' first batches, which differ in shape, to build what is built already.

        It has no public way to skip that, which is why it is pinned to one minor release.
        """

    def train_step(self, batch: Batch) -> Logs:
        """One update of each group, all from the weights as they were before. The figures are of all replicas."""
        replicas, groups = tf.distribute.get_replica_context(), self.weight_groups

        def total(shares: Any) -> Any:
            return (
                replicas.all_reduce("sum", shares)
                if replicas.num_replicas_in_sync > 1 and len(tf.nest.flatten(shares))
                else shares
            )

        if self.config.layout.static and tf.distribute.has_strategy():
            logs, gradients = self._compiled_gradients(batch, total)
        else:
            logs, gradients = self._gradients(batch, total)
        for group, gradient in gradients.items():
            self.optimizers[group].apply(gradient, groups[group])
        return total(logs)

    def test_step(self, batch: Batch) -> Logs:
        tokens = tf.cast(tf.reduce_sum(batch.replies.lengths), tf.float32)
        self.held_out_nll.update_state(-tf.reduce_sum(self.call(batch)) / tokens, tokens)
        return {"perplexity": tf.exp(self.held_out_nll.result())}

    def training_step(self, batch: Batch) -> TrainingStep:
        """What the objective is given for the next step on `batch`."""
        number, counts = tf.cast(self.optimizer.iterations, tf.int64), self.vocabulary.counts
        samples = SoftmaxSamples.draw(counts, self.settings.softmax_samples, Noise(number[None]).fork("softmax"))
        return TrainingStep(batch, Noise(batch.seeds, self.settings.dropout).fork(number), samples, self.progress)

    def get_config(self) -> dict[str, Any]:
        return {
            "settings": dataclasses.asdict(self.settings),
            "vocabulary": {name: column.tolist() for name, column in self.vocabulary._asdict().items()},
            "device": self.device and dataclasses.asdict(self.device),
            "bases": [base and base.config for base in self.bases],
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        vocabulary = Vocabulary(**{name: np.array(column) for name, column in config["vocabulary"].items()})
        device = config["device"] and DeviceSettings.from_dict(config["device"])
        bases = Bases(*(shape and Base(shape) for shape in config.get("bases", ())))
        return cls(ModelSettings.from_dict(config["settings"]), vocabulary, device, bases)

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        optimizers = {"optimizer": self.optimizer, "discriminator_optimizer": self.optimizers.get("discriminator")}
        return {"optimizers": keras.saving.serialize_keras_object(optimizers), "default": self._default_optimizer}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config["optimizers"]))
        self._default_optimizer = config["default"]  # Or the next `fit` would stay at the last one's final rate.

    def _stretch_losses(self, step: TrainingStep) -> Logs:
        return self.objective.warm_up_losses(step) if self.warming_up else self.objective.losses(step)

    def _compiled_gradients(self, batch: Batch, total: Callable) -> tuple[Logs, dict[str, list]]:
        """Replicas meet outside XLA. So one program finds what the objective adds up over them, and one goes on."""

        @tf.function(jit_compile=True, autograph=False)
        def shares(batch: Batch) -> list[tf.Tensor]:
            found: list[tf.Tensor] = []

            def note(share: tf.Tensor) -> tf.Tensor:
                found.append(share)
                return share

            self._stretch_losses(self.training_step(batch)._replace(total=note))
            return found

        @tf.function(jit_compile=True, autograph=False)
        def gradients(batch: Batch, totals: list[tf.Tensor]) -> tuple[Logs, dict[str, list]]:
            remaining = iter(totals)
            return self._gradients(batch, lambda _: next(remaining))

        return gradients(batch, total(shares(batch)))

    def _gradients(self, batch: Batch, total: Callable) -> tuple[Logs, dict[str, list]]:
        step = self.training_step(batch)._replace(total=lambda share: tf.stop_gradient(total(tf.stop_gradient(share))))
        with tf.GradientTape(persistent=True) as tape:
            logs = self._stretch_losses(step._replace(untaped=tape.stop_recording))
        gradients = {
            group: tape.gradient(logs[f"{group}_loss"], weights)
            for group, weights in self.weight_groups.items()
            if f"{group}_loss" in logs
        }
        if self.config.layout.static:
            gradients = tf.nest.map_structure(lambda g: g if g is None else tf.convert_to_tensor(g), gradients)
        return logs, gradients
