"""Finds the spans of a conversation that may be private, by rules that mean the same in training and in the graph.

A marked span is `EDGE`, a character for its kind, its text and `EDGE` again. RE2 has no look-around, so a rule first
marks broadly, and later ones change the kind of the spans that they match whole.
"""

import re
from collections.abc import Iterable

from tf_dialog.text.placeholders import KINDS, PLACEHOLDER
from tf_dialog.text.spacing import CJK, LINE_BREAK, Rewrites

EDGE = "\x01"
# Beside the placeholders' kinds: a word that is a name unless it is an ordinary one, and a span that is never private.
TAGS = [chr(0x10 + i) for i in range(len(KINDS) + 2)]
NAME, EMAIL, PHONE, ADDRESS, LINK, NUMBER, CODE, SECRET, WORD, KEPT = TAGS
UNMARKED: Rewrites = [("[\\x01\\x10-\\x1f]", " ")]  # Nothing that people type can pass for a mark.
SEPARATORS: Rewrites = [("[ ().,/-]", "")]  # They make no difference to a value: 555-0134 is 555 0134.

_UPPER = "".join(c for c in map(chr, range(0x1F00)) if c.isupper() and not 0x590 < ord(c) < 0x1E00)
_LETTERS = "A-Za-zÀ-ÖØ-öø-ԯԱ-Ֆա-ևḀ-ỿ"  # of the scripts that have capitals
LETTER_RUN = re.compile(f"[{_LETTERS}]{{2,}}")
CAPITALISED_PAIR = re.compile(f"(?<![{_LETTERS}])(?=([{_UPPER}][{_LETTERS}]+ [{_UPPER}][{_LETTERS}]+))")
TITLES = "Mr", "Mrs", "Ms", "Mx", "Dr", "Prof", "Sr", "Sra"
_D = "[0-9０-９٠-٩۰-۹]"
_SPAN = f"{EDGE}[^{EDGE}]*{EDGE}"


def _mark(tag: str, value: str, before: str = "", after: str = "") -> Rewrites:
    """Marks each `value` that stands between `before` and `after`, and outside the spans already marked."""
    return [(f"({_SPAN})|({before})({value})({after})", rf"\1\2{EDGE}{tag}\3{EDGE}\4"), (f"{EDGE}{tag}{EDGE}", "")]


def _retag(old: str, new: str, value: str = f"[^{EDGE}]*", before: str = "", after: str = "") -> Rewrites:
    return [(f"({before}){EDGE}{old}((?:{value}){EDGE}(?:{after}))", rf"\1{EDGE}{new}\2")]


def _any(words: str) -> str:
    """One of these words, in any case. An underscore is a space."""
    return f"(?i:{'|'.join(words.split()).replace('_', ' ')})"


PLACEHOLDER_RULES: Rewrites = [
    *_mark(WORD, PLACEHOLDER.pattern),
    *((rf"{WORD}(\[{kind})", rf"{tag}\1") for kind, tag in zip(KINDS, TAGS, strict=False)),
]

_URL_LETTER = r"[A-Za-z0-9_/#%&=+~@$*-]"
_LOCAL, _LABEL = f"[{_LETTERS}0-9][{_LETTERS}0-9_.%+'-]{{0,63}}", f"[{_LETTERS}0-9-]{{1,63}}"
ADDRESSES: Rewrites = [
    *_mark(LINK, rf"(?i:https?://|www\.)(?:[.,:;?!]*{_URL_LETTER})+"),
    *_mark(EMAIL, rf"(?:{_LOCAL}|[{CJK}]{{1,4}})(?:@| @ |%40| ?[(\[]at[)\]] ?){_LABEL}(?:\.{_LABEL})+"),
]

SECRET_CUE = (
    rf"\b{_any('pass[_-]?(?:word|code|phrase) pwd pin token secret cvv cvc otp passwort kennwort contraseña senha')}\b"
    rf"(?: {_any('code number')})?|\b{_any('mot_de_passe')}|[Пп]ароль|密码|密碼|验证码|パスワード"
    rf"|\b{_any('api access secret licen[cs]e product recovery private wi-?fi network activation')}[ _-]?(?i:key)\b"
    rf"|\b{_any('door gate access security verification alarm entry lock(?:box)? safe one-time')} "
    rf"{_any('code combination')}\b"
)
_IS = (
    rf"(?: {_any('for to of on')}(?: [A-Za-z-]+){{1,4}}?)?"
    rf"(?: {_any('is was will_be es est ist é')}(?: {_any('now still just simply')})?(?: ?:)? "
    "|'s | ?[:=] ?|[是为：は]+ ?)"
    rf"|[^\n{EDGE}]{{0,40}}\?\n(?:[A-Za-z ]{{1,20}}[,.!] )?{_any('it_is it.s')} "
)
_TOKEN = "[!-~¡-ӿ０-９]{0,99}[A-Za-z0-9#-&*+@^_¡-ӿ０-９]"
_QUOTED = f'"[^"\n{EDGE}]{{1,60}}"|“[^”\n{EDGE}]{{1,60}}”'
_LETTER_OR_DIGIT = "[A-Za-z0-9]"
_WITH_A_DIGIT = (  # of four characters or more
    rf"{_LETTER_OR_DIGIT}(?:[!-~]{{2,60}}\d(?:[!-~]{{0,60}}{_LETTER_OR_DIGIT})?|[!-~]?\d[!-~]{{1,60}}{_LETTER_OR_DIGIT})"
    rf"|\d{_LETTER_OR_DIGIT}{{5,60}}"
)
# What is said about a password far more often than it is one.
_NO_SECRET = _any(
    "a an the my your our their its this that it i you we not no never always also only too very so being been what"
    " in on at to for from of with by under behind inside and or but if when as now still just already wrong right"
    " correct incorrect invalid valid expired required needed reset changed sent saved stored locked blocked missing"
    " lost forgotten weak strong long short case case-sensitive different same fine ok okay working printed written"
    " shown used set updated accepted rejected empty blank private safe secure easy simple ready please click go use"
)
_SECRETS: Rewrites = [
    *_mark(SECRET, f"{_QUOTED}|{_TOKEN}", before=f"(?:{SECRET_CUE})(?:{_IS})"),
    (f"{EDGE}{SECRET}({_NO_SECRET}){EDGE}", r"\1"),
    *_mark(SECRET, _WITH_A_DIGIT, r"\b", rf" {_any('as is')} {_any('the your my')} (?:[A-Za-z-]+ )?(?:{SECRET_CUE})"),
]
_SECRETS_NEAR_A_CUE = _mark(SECRET, _WITH_A_DIGIT, before=f"(?:{SECRET_CUE})(?:[^0-9{EDGE}]{{0,60}}?[ \n\"':=])?")

_YEAR, _HOUR = r"(?:19|20)\d\d", r"(?:[01]?\d|2[0-4])"
_FIGURES = "|".join(
    [
        rf"(?:{_YEAR}[./-][01]?\d[./-][0-3]?\d|[0-3]?\d[./-][0-3]?\d[./-]{_YEAR})(?: \d\d?)?",  # perhaps with its hour
        rf"{_YEAR} ?[–/-] ?{_YEAR}",
        rf"{_HOUR}\.[0-5]\d ?[–-] ?{_HOUR}\.[0-5]\d|(?:[01]\d|2[0-4])[0-5][05] ?[–-] ?(?:[01]\d|2[0-4])[0-5][05]",
        r"[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d\d?)?|(?:[ .]\d{3})+,\d\d|(?:[ .,]?000){2,}|(?:\.\d{3})*\.000)",  # amounts
        r"[1-9]\d{0,2}[ .,]?000(?: ?[–-] ?[1-9]\d{0,2}[ .,]?000)?",
        r"\d{1,3}\.\d\d ?[–-] ?\d{1,3}\.\d\d|\d\.\d+|\d+\.\d\d",
        r"v?[1-9]?\d\.\d\d?\.\d+(?:[.-]\d{1,5})?|[12]?\d?\d(?:\.[12]?\d?\d){3}",  # a version, or an IP address
    ]
)
_MEASURE = r"v?\d{1,4}(?:\.\d{1,3})?(?:[a-z]{1,8}|-?[A-Z]{1,4}|[x-]\d{1,4})?"
_MONEY = "[$€£¥₹₩₽]|" + _any("usd eur gbp rmb idr inr jpy chf rp rs")
_UNIT = (
    rf"{_MONEY}|[元円]|{_any('dollars? euros? pounds? yuan yen rupiah rupees? pesos? francs? kr km miles points')}\b"
)
_FIGURE_CUE = _any("sizes? versions? build firmware kernel release pages costs? price total")
_NUMBER_CUE = rf"\b{_any('card account order reference ref booking invoice tracking ticket passport id serial')}\b"
_CODE_CUE = _any("code order ticket ref reference booking account invoice room flat apartment apt ext extension id")
_STREET = _any("street road avenue boulevard lane")
_STREETS = (
    rf"\d{{1,5}}[A-Za-z]?,? (?:(?:(?:[A-Z][{_LETTERS}'.-]*|\d+(?:st|nd|rd|th)) ){{1,3}}"
    r"(?:Drive|Way|Court|Close|Place|Square|Terrace|Crescent|Row|Gardens|Parkway|Highway|St|Rd|Ave|Blvd|Ln|Dr)"
    rf"|(?:[{_LETTERS}0-9'-]+ ){{1,3}}{_STREET})\b"
    rf"|[A-ZÄÖÜ][{_LETTERS}-]{{2,30}}(?:stra(?:ss|ß)e|str\.|weg|platz|straat) \d{{1,4}}[a-z]?\b"
    rf"|\d{{1,4}},? {_any('rue avenue')} (?:[a-z']{{1,3}} ){{0,2}}[{_LETTERS}-]+"
    rf"|(?:Calle|Avenida|Rua|Via) (?:[{_LETTERS}]+,? ){{1,3}}\d{{1,4}}\b"
)
_NUMBERS: Rewrites = [
    *_mark(NUMBER, r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?\b"),  # IBAN
    *_mark(ADDRESS, rf"\b(?:{_STREETS})|[{CJK}]{{2,4}}[路街巷]{_D}{{1,5}}号"),
    *_mark(KEPT, rf"\b{_HOUR}:[0-5]\d\b"),  # Its minutes must not begin a phone number.
    *_mark(PHONE, rf"(?:(?:\+|\(\+?|\b)\d|[０-９٠-٩۰-۹])(?:(?:[ .,/‐-―-]|\) ?| \(| [–-] )?{_D}){{6,}}"),
    *_retag(PHONE, KEPT, rf"\(?(?:{_FIGURES})"),
    *_retag(PHONE, NUMBER, rf"(?:[^{EDGE}0-9]*\d){{15,}}"),
    *_retag(PHONE, NUMBER, before=rf"{_NUMBER_CUE}(?: {_any('number no is was')}){{0,2}}[ .:#]*"),
]
_CODES: Rewrites = [
    *_mark(SECRET, r"\b(?:(?:sk|pk|gh[pos]|xox[abp])[_-][A-Za-z0-9_-]{12,}|AKIA[A-Z0-9]{16}|eyJ[A-Za-z0-9_.-]{20,})"),
    *_mark(CODE, r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b"),  # a British postcode
    *_mark(CODE, r"\b(?:[A-Z]{1,6}-)*[A-Za-z]{0,40}\d+(?:\.\d+)*[A-Za-z0-9]*(?:-[A-Z0-9]*[A-Z][A-Z0-9]*|-\d{3,}\b)*"),
    # Too short for a code, or a number with its unit, unless it is called one.
    *_retag(CODE, WORD, rf"[^{EDGE}]{{1,4}}|{_MEASURE}|{_FIGURES}"),
    *_retag(WORD, CODE, rf"[^{EDGE}]{{3,}}", rf"\b{_CODE_CUE}(?: {_any('number no is was')}){{0,2}}[ .:#]*|#"),
    (f"{EDGE}{WORD}", f"{EDGE}{KEPT}"),
    *_retag(f"[{PHONE}{NUMBER}{CODE}]", KEPT, r"\d[\d .,-]*", before=rf"(?:{_MONEY}) ?|\b{_FIGURE_CUE}(?: is)?:? "),
    *_retag(f"[{PHONE}{NUMBER}{CODE}]", KEPT, r"\d[\d .,-]*", after=f" ?(?:{_UNIT})"),
]

_DIGITS = [chr(ord(zero) + i) for zero in "0０٠۰" for i in range(10)]
_CUES = ["pass", "pwd", "pin", "token", "secret", "cv", "otp", "kennwort", "señ", "senha", "key", "code", "combination"]
_CUES += ["пароль", "密", "验证码", "パスワード"]
# In the order in which they apply, each after the lower-case strings of which a text must hold one to need them.
VALUE_RULES: list[tuple[list[str], Rewrites]] = [
    (["["], PLACEHOLDER_RULES),
    (["@", "%40", "at)", "at]", "http", "www."], ADDRESSES),
    (_CUES, _SECRETS),
    (_DIGITS, _NUMBERS),
    (_CUES, _SECRETS_NEAR_A_CUE),
    ([*_DIGITS, "_", "k-", "xox", "akia", "eyj"], _CODES),
]


def word_rules(english: bool) -> Rewrites:
    """Marks words. One that is capitalised where no sentence starts is a name, even if it is in the dictionary.

    Only English has a dictionary by which to tell a name that was typed in lower case.
    """
    capitalised, small = f"[{_UPPER}][^{_UPPER}{EDGE}][^{EDGE}]*", f"[^{_UPPER}{EDGE}]*"
    title = rf"{WORD}(?:{'|'.join(TITLES)}){EDGE} ?\. ?"
    within_a_sentence = f"[^\n{LINE_BREAK} .!?:;\"“”„«(*•…¿¡>–—{CJK}-] +|{EDGE}['’-]"
    return [
        *_mark(WORD, LETTER_RUN.pattern),
        *_retag(WORD, NAME, capitalised, before=title),
        # A match ends inside the word, and so leaves its end to the next one.
        (f"({within_a_sentence}){EDGE}{WORD}([{_UPPER}][^{_UPPER}{EDGE}])", rf"\1{EDGE}{NAME}\2"),
        *_retag(WORD, NAME, capitalised, before="[.!?-] ", after="\n|$"),  # a signature
        *_retag(WORD, KEPT, f"[a-z]{{2}}|{small}[^{_UPPER}a-z{EDGE}]{small}" if english else small),
    ]


def keep_rules(values: Iterable[str]) -> Rewrites:
    """Protects these values, as whole words, from all later rules."""
    patterns = [_whole(value) for value in sorted(values, key=len, reverse=True)]
    return _mark(KEPT, f"(?i:{'|'.join(patterns)})") if patterns else []


def _whole(value: str) -> str:
    start, end = (r"\b" if re.match(r"\w", edge, re.ASCII) else "" for edge in (value[0], value[-1]))
    return start + re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", value) + end
