"""Which terms can be keywords, and how their statistics are smoothed."""

import dataclasses

from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class KeywordSettings(Settings):
    """Keywords (seq2bf and aboots_bf)"""

    keyword_terms: str = setting("", "A file of terms, one a line, to predict in place of English and Chinese nouns.")
    keyword_data: str = setting("", "A second, larger corpus to count keyword statistics in.")
    keyword_count: int = setting(2500, "The most nouns to choose among. It does not limit --keyword_terms.", least=1)
    keyword_floor: int = setting(3, "The fewest replies that a term must occur in to be predicted.", least=1)
    keyword_smoothing: float = setting(
        3000.0, "Imagined replies with each term, to queries of average words. More favours common terms.", least=1e-6
    )
    keyword_discount: int = setting(1, "Taken off the count of each query word with each term, as chance.", least=0)
