"""The SavedModel's signatures. Every input and output has a row for each request, and rows never affect each other."""

import dataclasses

import tensorflow as tf

from tf_dialog.decoding.loop import take
from tf_dialog.layers.noise import Noise
from tf_dialog.replying.candidates import Candidates, CandidateSource
from tf_dialog.replying.options import OPTION_SPECS, TEXT, Options
from tf_dialog.replying.ranker import Ranker
from tf_dialog.replying.ranking import best_first
from tf_dialog.scorers.scorer import Pairs

LISTED_KEYWORDS = 10
Outputs = dict[str, tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Signatures:
    source: CandidateSource
    ranker: Ranker
    top_k: int

    def functions(self) -> dict[str, tf.types.experimental.ConcreteFunction]:
        options = OPTION_SPECS._asdict()
        inputs = {
            "serving_default": {},
            "generate": options,
            "beam": {name: options[name] for name in ("keyword", "max_tokens")},
            "score": {"reply": TEXT},
            **({"keywords": {}} if self.source.predictor else {}),
        }
        return {
            name: tf.function(getattr(self, name), autograph=False).get_concrete_function(
                **{key: tf.TensorSpec(spec.shape, spec.dtype, key) for key, spec in ({"context": TEXT} | specs).items()}
            )
            for name, specs in inputs.items()
        }

    def serving_default(self, context: tf.Tensor) -> Outputs:
        ranked = (self.beam if self.source.settings.search == "beam" else self.generate)(context)
        return {"reply": ranked["replies"][:, 0], "score": ranked["scores"][:, 0], "keyword": ranked["keywords"][:, 0]}

    def generate(self, context: tf.Tensor, **given: tf.Tensor) -> Outputs:
        options = Options.for_contexts(context, **given)
        options = options._replace(top_k=tf.where(options.top_k < 0, self.top_k, options.top_k))
        found = self.source.sample(context, options, self.source.settings.candidates)
        return self._ranked(found, self.ranker.scores(found))

    def beam(self, context: tf.Tensor, **given: tf.Tensor) -> Outputs:
        return self._ranked(*self.source.beam(context, Options.for_contexts(context, **given)))

    def score(self, context: tf.Tensor, reply: tf.Tensor) -> Outputs:
        # Each context is read once, however many replies it comes with. The empty one is read too.
        distinct, places = tf.unique(tf.concat([[""], context], 0))
        model, read = self.source.model, self.source.read(distinct)
        reading, silence = take(read, places[1:]), take(read.cache, tf.zeros_like(places[1:]))
        replies, noise = self.source.tokens(context, reply), Noise(reading.seeds)
        log_probs, unprompted = (
            model.generator.log_probs(model.generator.vary(x, noise), replies, noise) for x in (reading.cache, silence)
        )
        pairs = Pairs(model.generator.encoding(reading.cache), replies, context, reply)
        judged = {"discriminator": model.scorer.score_each(pairs)} if model.scorer else {}
        return {"log_prob": log_probs, "tokens": replies.lengths, "relevance": log_probs - unprompted, **judged}

    def keywords(self, context: tf.Tensor) -> Outputs:
        keywords, pmi = self.source.likely_keywords(self.source.last_turns(context), LISTED_KEYWORDS)
        return {"keywords": keywords, "pmi": pmi}

    def _ranked(self, found: Candidates, scores: tf.Tensor) -> Outputs:
        shape = [-1, self.source.settings.candidates]
        texts, keywords, faults, scores = (tf.reshape(x, shape) for x in (*found[:3], scores))
        if shape[1] > 1:
            order, scores = best_first(texts, scores, faults)
            texts, keywords = (tf.gather(x, order, batch_dims=1) for x in (texts, keywords))
        outputs = {"replies": texts, "scores": scores, "keywords": keywords}
        return {name: tf.ensure_shape(x, [None, shape[1]]) for name, x in outputs.items()}
