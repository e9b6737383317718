"""The SavedModel's signatures. Every input and output has a row for each request, and rows never affect each other."""

import dataclasses

import tensorflow as tf

from tf_dialog.decoding.loop import take
from tf_dialog.exporting.defaults import WITH_ROLES
from tf_dialog.layers.noise import Noise
from tf_dialog.replying.candidates import Candidates, CandidateSource
from tf_dialog.replying.options import OPTION_SPECS, TEXT, Options
from tf_dialog.replying.ranker import Ranker
from tf_dialog.replying.ranking import best_first
from tf_dialog.replying.reading import Contexts
from tf_dialog.replying.suggester import Suggester
from tf_dialog.scorers.scorer import Pairs
from tf_dialog.text.graph_masking import hashed
from tf_dialog.text.messages import roles_fit

LISTED_KEYWORDS = 10
Outputs = dict[str, tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Signatures:
    source: CandidateSource
    ranker: Ranker
    suggester: Suggester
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
        twins = {f"{name}{WITH_ROLES}": {"roles": TEXT} | specs for name, specs in inputs.items()}
        inputs["suggest"] = {"roles": TEXT, "prefix": TEXT}
        shared = {name: tf.function(getattr(self, name), autograph=False) for name in inputs}

        def trace(name: str, specs: dict[str, tf.TensorSpec]) -> tf.types.experimental.ConcreteFunction:
            def signature(**given: tf.Tensor) -> Outputs:
                context, roles = given.pop("context"), given.pop("roles", None)
                outputs = shared[name.removesuffix(WITH_ROLES)](Contexts.of(context, roles), **given)
                return outputs if roles is None else _emptied(outputs, roles_fit(context, roles))

            named = {
                key: tf.TensorSpec(spec.shape, spec.dtype, key) for key, spec in ({"context": TEXT} | specs).items()
            }
            return tf.function(signature, autograph=False).get_concrete_function(**named)

        return {name: trace(name, specs) for name, specs in (inputs | twins).items()}

    def serving_default(self, contexts: Contexts) -> Outputs:
        ranked = (self.beam if self.source.settings.search == "beam" else self.generate)(contexts)
        return {"reply": ranked["replies"][:, 0], "score": ranked["scores"][:, 0], "keyword": ranked["keywords"][:, 0]}

    def generate(self, contexts: Contexts, **given: tf.Tensor) -> Outputs:
        if self.source.settings.only_approved:
            return self._approved(contexts)
        options = Options.for_contexts(contexts.texts, **given)
        options = options._replace(top_k=tf.where(options.top_k < 0, self.top_k, options.top_k))
        found = self.source.sample(contexts, options, self.source.settings.candidates)
        return self._ranked(found, self.ranker.scores(found))

    def beam(self, contexts: Contexts, **given: tf.Tensor) -> Outputs:
        if self.source.settings.only_approved:
            return self._approved(contexts)
        return self._ranked(*self.source.beam(contexts, Options.for_contexts(contexts.texts, **given)))

    def suggest(self, contexts: Contexts, prefix: tf.Tensor) -> Outputs:
        return self.suggester.suggest(contexts._replace(typed=prefix))

    def score(self, contexts: Contexts, reply: tf.Tensor) -> Outputs:
        # Each context is read once, however many replies it comes with. The empty one is read too.
        texts, roles = (tf.concat([[""], column], 0) for column in contexts[:2])
        distinct, places = tf.unique(hashed(texts) + hashed(roles) // 2)
        firsts = tf.math.unsorted_segment_min(tf.range(tf.size(places)), places, tf.size(distinct))
        model, reader = self.source.model, self.source.reader
        read = reader.read(Contexts.of(*take((texts, roles), firsts)))
        reading, silence = reader.select(read, places[1:]), reader.select(read, tf.zeros_like(places[1:]))
        replies, noise, generator = reader.tokens(contexts, reply), Noise(reading.seeds), model.generator
        log_probs, unprompted = (
            generator.log_probs(generator.vary(x.cache, noise), replies, noise) for x in (reading, silence)
        )
        judged = {"discriminator": model.scorer.score_each(Pairs(reading.encoding, replies))} if model.scorer else {}
        return {"log_prob": log_probs, "tokens": replies.lengths, "relevance": log_probs - unprompted, **judged}

    def keywords(self, contexts: Contexts) -> Outputs:
        keywords, pmi = self.source.likely_keywords(self.source.reader.last_turns(contexts), LISTED_KEYWORDS)
        return {"keywords": keywords, "pmi": pmi}

    def _approved(self, contexts: Contexts) -> Outputs:
        texts, scores = self.suggester.approved(contexts, count := self.source.settings.candidates)
        outputs = {"replies": texts, "scores": scores, "keywords": tf.fill(tf.shape(texts), "")}
        return {name: tf.ensure_shape(x, [None, count]) for name, x in outputs.items()}

    def _ranked(self, found: Candidates, scores: tf.Tensor) -> Outputs:
        shape = [-1, self.source.settings.candidates]
        texts, keywords, faults, scores = (tf.reshape(x, shape) for x in (*found[:3], scores))
        if shape[1] > 1:
            order, scores = best_first(texts, scores, faults)
            texts, keywords = (tf.gather(x, order, batch_dims=1) for x in (texts, keywords))
        outputs = {"replies": texts, "scores": scores, "keywords": keywords}
        return {name: tf.ensure_shape(x, [None, shape[1]]) for name, x in outputs.items()}


def _emptied(outputs: Outputs, kept: tf.Tensor) -> Outputs:
    """With "" and 0 in the rows that are not `kept [B]`."""
    return {
        name: tf.ensure_shape(tf.where(kept[:, *[None] * (x.shape.rank - 1)], x, tf.zeros([], x.dtype)), x.shape)
        for name, x in outputs.items()
    }
