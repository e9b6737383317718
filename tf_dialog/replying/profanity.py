"""Slurs and obscenities, which a pretrained model knows even if the training data does not."""

import re
from collections.abc import Iterable

from glin_profanity.data.dictionary import dictionary


def unused_profanity(replies: Iterable[str]) -> list[str]:
    """The English ones that none of the `replies` uses."""
    listed = {" ".join(term.lower().split()) for term in dictionary.get_words("english")}
    firsts = {re.split(r"\W", term)[0] for term in listed}
    for reply in map(str.lower, replies):
        if not firsts.isdisjoint(re.findall(r"\w+", reply)):
            listed -= {
                term for term in listed if term in reply and re.search(rf"(?<!\w){re.escape(term)}(?!\w)", reply)
            }
    return sorted(listed)
