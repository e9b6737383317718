"""The table of named models: each is a generator and an objective."""

from collections.abc import Callable
from typing import NamedTuple

from tf_dialog.generators.decoders import GRUDecoder
from tf_dialog.generators.encoder_decoder import EncoderDecoder
from tf_dialog.generators.encoders import DialogueEncoder, Encoder, TurnEncoder
from tf_dialog.generators.generator import Generator
from tf_dialog.generators.halves import AsynchronousHalves, ForwardScoredHalves, SeparateHalves
from tf_dialog.generators.head import Head
from tf_dialog.generators.latents import LatentNoise, NormalNoise, UniformNoise
from tf_dialog.generators.pretrained import PretrainedGenerator
from tf_dialog.generators.pretrained_halves import PretrainedHalves
from tf_dialog.generators.synchronous import SynchronousHalves
from tf_dialog.generators.transformer import TransformerDecoder, TransformerEncoder
from tf_dialog.generators.variational import PRIOR_NOISE, VariationalGenerator
from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.embedding import Embedding
from tf_dialog.models.settings import KEYWORD_MODELS, ModelSettings
from tf_dialog.objectives.aboots import ABoots
from tf_dialog.objectives.daim import DAIM
from tf_dialog.objectives.hredgan import HredGAN
from tf_dialog.objectives.likelihood import Likelihood
from tf_dialog.objectives.objective import Objective
from tf_dialog.objectives.vhred import EvidenceBound
from tf_dialog.pretrained.base import Base
from tf_dialog.text.tokenizer import Vocabulary

_NOISE_SIZE = 64


class GeneratorBuilder:
    """Each public method builds one model's generator."""

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary, config: LayerConfig) -> None:
        self._settings, self._vocabulary, self._config = settings, vocabulary, config
        self._embedding = self._new_embedding("embedding")

    def hred(self, latent: LatentNoise | None = None) -> Generator:
        """Serban et al. (2016), with the attention that aBoots adds."""
        return EncoderDecoder([self._dialogue_encoder()], self._decoder("forward", latent), latent)

    def aboots(self) -> Generator:
        return self.hred(self._aboots_noise())

    def aboots_bf(self) -> Generator:
        """One encoder and one embedding table for both halves."""
        return self._around_keyword(self._dialogue_encoder(), self._aboots_noise(), lambda: ([], self._embedding))

    def hredgan(self) -> Generator:
        each_word = self._settings.noise_level == "word"
        return self.hred(NormalNoise(_NOISE_SIZE, self._settings.max_turn_tokens + 1 if each_word else 1))

    def vhred(self) -> Generator:
        return VariationalGenerator(self._dialogue_encoder(), self._decoder("forward", PRIOR_NOISE))

    def daim(self) -> Generator:
        encoder, latent = TurnEncoder("encoder", self._embedding, self._settings), UniformNoise(10)
        return EncoderDecoder([encoder], self._decoder("forward", latent), latent)

    def seq2seq(self) -> Generator:
        """The encoder and the decoder share nothing."""
        return EncoderDecoder([self._turn_encoder("encoder")], self._decoder("forward"))

    def seq2bf(self) -> Generator:
        """Mou et al. (2016): two such models, which share nothing."""
        return self._around_keyword(
            self._turn_encoder("encoder"),
            None,
            lambda: ([self._turn_encoder("backward_encoder")], self._new_embedding("backward.embedding")),
        )

    def transformer(self) -> Generator:
        self._embedding.scale *= self._settings.width**0.5
        decoder = TransformerDecoder("forward", self._embedding, self._settings, self._vocabulary.counts)
        return EncoderDecoder([TransformerEncoder("encoder", self._embedding, self._settings)], decoder)

    def _around_keyword(
        self, encoder: Encoder, latent: LatentNoise | None, backward_parts: Callable[[], tuple[list, Embedding]]
    ) -> Generator:
        """`backward_parts` gives a backward decoder, if there is one, any encoder of its own and its embeddings."""
        settings, (counts, breaks), forward = self._settings, self._vocabulary, self._decoder("forward", latent)
        if settings.halves == "synchronous":
            return SynchronousHalves(
                [encoder], forward, Head("left", self._embedding, settings, counts), breaks, latent
            )
        encoders, embedding = backward_parts()
        asynchronous = AsynchronousHalves if settings.score_halves else ForwardScoredHalves
        kind = SeparateHalves if settings.halves == "separate" else asynchronous
        return kind([encoder, *encoders], forward, self._decoder("backward", latent, embedding), breaks, latent)

    def _aboots_noise(self) -> LatentNoise | None:
        return NormalNoise(_NOISE_SIZE) if self._settings.sampling == "gaussian" else None  # eq. 7

    def _new_embedding(self, name: str) -> Embedding:
        return Embedding(name, self._config, len(self._vocabulary.counts), self._settings.embedding_scale)

    def _dialogue_encoder(self) -> DialogueEncoder:
        return DialogueEncoder("encoder", self._embedding, self._settings)

    def _turn_encoder(self, name: str) -> TurnEncoder:
        return TurnEncoder(name, self._new_embedding(f"{name}.embedding"), self._settings)

    def _decoder(self, name: str, latent: LatentNoise | None = None, embedding: Embedding | None = None) -> GRUDecoder:
        return GRUDecoder(name, embedding or self._embedding, self._settings, self._vocabulary.counts, latent)


def pretrained_generator(base: Base, settings: ModelSettings, vocabulary: Vocabulary, config: LayerConfig) -> Generator:
    kind = PretrainedHalves if settings.model in KEYWORD_MODELS else PretrainedGenerator
    return kind(base.config, config, settings, vocabulary)


class NamedModel(NamedTuple):
    generator: Callable[[GeneratorBuilder], Generator]
    objective: type[Objective]
    mixes_keywords: bool = False  # whether its candidates are built around several keywords and none, or the likeliest


NAMED_MODELS = {
    "aboots": NamedModel(GeneratorBuilder.aboots, ABoots),
    "aboots_bf": NamedModel(GeneratorBuilder.aboots_bf, ABoots, mixes_keywords=True),
    "daim": NamedModel(GeneratorBuilder.daim, DAIM),
    "hred": NamedModel(GeneratorBuilder.hred, Likelihood),
    "hredgan": NamedModel(GeneratorBuilder.hredgan, HredGAN),
    "seq2bf": NamedModel(GeneratorBuilder.seq2bf, Likelihood),
    "seq2seq": NamedModel(GeneratorBuilder.seq2seq, Likelihood),
    "transformer": NamedModel(GeneratorBuilder.transformer, Likelihood),
    "vhred": NamedModel(GeneratorBuilder.vhred, EvidenceBound),
}
