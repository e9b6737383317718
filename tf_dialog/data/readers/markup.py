"""The ways in which apps store a message's text -> the text as its reader saw it."""

import contextlib
import html
import re
from html.parser import HTMLParser

_BLOCKS = frozenset({"p", "div", "li", "tr", "pre", "blockquote", "ul", "ol", "hr", *(f"h{i}" for i in range(1, 7))})
_UNSEEN = frozenset({"script", "style", "title"})
_PARAGRAPH = re.compile(r"<p(?: [^<>]*)?>([^<\n]*)</p>")
_SLACK_LINK = re.compile(r"<(?:mailto:|tel:)?([#!@]?)([^<>|]+)(?:\|([^<>]*))?>")
_CITATION = re.compile(
    r"\ue200entity\ue202\[[^,]*,\s*\"([^\"]*)\"[^\ue201]*\ue201"  # a name, which is kept
    r"| ?\ue200[^\ue201]*\ue201|【[^】†]*†[^】]*】|[\ue203-\ue206]"
)
_ADDRESSEES = re.compile(r"(?:@\w+\s+)+")


def from_html(text: str) -> str:
    if match := _PARAGRAPH.fullmatch(text):  # Most bodies are, and parsing is slow.
        return html.unescape(match[1])
    if "<" not in text:
        return html.unescape(text)
    page = _Page()
    page.feed(text)
    page.close()
    return "".join(page.parts)


def from_slack(text: str) -> str:
    return html.unescape(_SLACK_LINK.sub(_slack_label, text) if "<" in text else text)


def from_tweet(text: str) -> str:
    """Without the names that Twitter puts before every reply."""
    return html.unescape(text[match.end() :] if (match := _ADDRESSEES.match(text)) else text)


def from_meta(text: str) -> str:
    """Facebook and Instagram write each byte of UTF-8 as a character."""
    if not text.isascii():
        with contextlib.suppress(UnicodeError):
            return text.encode("latin-1").decode()
    return text


def from_discord(text: str) -> str:
    return re.sub(r"<a?(:\w+:)\d+>", r"\1", text) if "<" in text else text


def without_citations(text: str) -> str:
    return text if text.isascii() else _CITATION.sub(r"\1", text)


def _slack_label(link: re.Match[str]) -> str:
    sign, target, label = link.groups()
    return sign.replace("!", "" if label else "@") + (label or target)


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._within = ""  # an element whose text is not shown, or whose white space is

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._edge(tag)
        if tag == "br":
            self.parts.append("\n")
        elif tag in _UNSEEN or tag == "pre":
            self._within = tag

    def handle_endtag(self, tag: str) -> None:
        self._edge(tag)
        if tag == self._within:
            self._within = ""

    def handle_data(self, data: str) -> None:
        if not self._within:
            data = re.sub(r"[ \t\r\n]+", " ", data)
            data = data.lstrip(" ") if not self.parts or self.parts[-1][-1] in " \n" else data
        if data and self._within not in _UNSEEN:
            self.parts.append(data)

    def _edge(self, tag: str) -> None:
        if self.parts and self.parts[-1][-1] != "\n" and (tag in _BLOCKS or tag == "td"):
            self.parts.append(" " if tag == "td" else "\n")
