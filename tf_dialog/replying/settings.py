"""How an export decodes. These can change from one export of a run to the next."""

import dataclasses

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting

MOST_TOKENS = 512  # of a reply, written or scored
MOST_TOP_K = 256


@dataclasses.dataclass(frozen=True)
class DecodingSettings(Settings):
    """Decoding"""

    candidates: int = setting(48, "Replies drawn and ranked for each context, and the beam's width.", least=1, most=128)
    search: str = setting("sample", "How serving_default finds its reply.", choices=("sample", "beam"))
    top_k: int = setting(
        20, "Draw from this many tokens. 0: the best of 1 to 20 by validation BLEU-2.", least=0, most=MOST_TOP_K
    )
    greedy_candidate: bool = setting(False, "Unless a request gives a temperature, one candidate is the greedy reply.")
    top_p: float = setting(1.0, "Draw from the likeliest tokens that add up to this probability.", least=0, most=1)
    temperature: float = setting(0.8, "Below 1 is safer, above 1 bolder; 0 is greedy.", least=0, most=100)
    max_tokens: int = setting(
        48,
        "The longest reply, unless a request says otherwise. If not given, --max_turn_tokens.",
        least=1,
        most=MOST_TOKENS,
    )
    length_penalty: float = setting(1.0, "Beam search: 0 ranks by probability; more favours length.", least=0, most=10)
    banned_words: tuple[str, ...] = setting((), "Words or phrases, in any case, that no reply may hold.")
    ban_profanity: bool = setting(True, "Pretrained: ban the slurs and obscenities that no training reply uses.")
    approved_replies: str = setting("", "Replies that may be suggested as they are: one a line, or a table's column.")
    only_approved: bool = setting(False, "Never say anything but those, in any signature.")
    suggestion_precision: float = setting(
        0.5, "Or --precision=NUMBER: the share of suggestions that should be right. More gives fewer.", least=0, most=1
    )
    predict_keywords: bool = setting(True, "Keyword models: choose a keyword when the caller gives none.")
    preview: bool = setting(True, "Find likely tokens from a smaller table, if validation shows that it agrees.")
    tuning_replies: int = setting(
        250, "Validation replies on which confidence is calibrated, and --top_k=0 chooses.", least=1
    )
    caution: float = setting(0.0, "The ranking's weight for a reply's whole log-probability.", least=0, most=100)
    novelty: float = setting(0.0, "The ranking's weight for uncommon wording. It costs sense.", least=0, most=100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(word.strip() for word in self.banned_words):
            raise UserError("--banned_words has an empty entry. Write it as --banned_words=one,two.")
