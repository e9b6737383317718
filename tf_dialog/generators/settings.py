"""The shape of a generator."""

import dataclasses

from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class GeneratorSettings(Settings):
    """The generator"""

    width: int = setting(256, "Size of the embeddings and of every state.", least=4, most=4096)
    layers: int = setting(2, "Layers in each encoder, decoder and discriminator.", least=1, most=12)
    attention: bool = setting(True, "Let the decoder attend to the turn that it answers.")
    tied: bool = setting(True, "Use the embeddings as the output projection.")
    residual: bool = setting(True, "Add up the decoder's layers and normalise the sum. Neither paper does; it helps.")
    copy: bool = setting(True, "Let the decoder copy the words that it attends to. Neither paper does.")
    embedding_scale: float = setting(4.0, "Layers read the embeddings times this.", least=0.01, most=100)
    subtract_input: bool = setting(True, "Transformer: take each step's input out of its output, lest it be repeated.")
    normalize_turns: bool = setting(True, "Centre and scale each pooled turn, without which all turns look alike.")
    initializer: str = setting(
        "xavier", "How weights start: uniform is from -0.08 to 0.08.", choices=("xavier", "uniform")
    )
    max_turns: int = setting(8, "How many of the latest turns are read.", least=1, most=64)
    max_turn_tokens: int = setting(
        48,
        "Tokens of a turn that are read or learned. If not given, `train` raises it, up to 256, to fit the data.",
        least=2,
        most=512,
    )
    read_facts: bool = setting(
        False, "Read system and tool messages. If not given, `train` sets it where the model and the data allow."
    )
    context_tokens: int = setting(
        320,
        "Pretrained: a reply is written from about this many of the latest tokens, and from facts.",
        least=1,
        most=1024,
    )
    tuned_share: float = setting(
        0.5, "Pretrained: the share of the layers, from the top, that learn.", least=0.01, most=1
    )
    dropout: float = setting(0.2, "Share of units dropped in training.", least=0, most=0.9)
    halves: str = setting(
        "asynchronous",
        "Keyword models: the second half is written after reading the first, without reading it, or along with it.",
        choices=("asynchronous", "separate", "synchronous"),
    )
    score_halves: bool = setting(
        True, "Keyword models: log-probabilities count both halves. Else, asynchronous ones use the forward decoder's."
    )
    recall: int = setting(
        32, "How many tokens of earlier turns attention and copying see too. In the papers, 0.", least=0, most=512
    )
