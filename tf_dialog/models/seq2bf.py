"""seq2BF (Mou et al. 2016), "Sequence to Backward and Forward Sequences", and the seq2seq that it is compared with."""

from tf_dialog.generators.encoders import TurnEncoder
from tf_dialog.generators.generator import Generator, KeywordGenerator
from tf_dialog.models.base import DialogueModel


class Seq2Seq(DialogueModel):
    """Answers the last turn, left to right. The encoder and the decoder share nothing."""

    turns_read = 1

    def make_encoder(self, name: str) -> TurnEncoder:
        return TurnEncoder(name, self.make_embedding(f"{name}.embedding"), self.settings)

    def make_generator(self) -> Generator:
        return Generator([self.make_encoder("encoder")], self.make_decoder("forward", self.embedding))


class Seq2BF(Seq2Seq):
    """Two such models, which share nothing: one writes backward from the keyword, and one goes on from there."""

    def make_generator(self) -> Generator:
        return KeywordGenerator(
            [self.make_encoder("encoder"), self.make_encoder("backward_encoder")],
            self.make_decoder("forward", self.embedding),
            self.make_decoder("backward", self.make_embedding("backward.embedding")),
            self.vocabulary.breaks,
        )
