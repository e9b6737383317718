"""Placeholders stand for private values: `[phone2]` is the second phone number of its conversation."""

import re

KINDS = "name", "email", "phone", "address", "link", "number", "code", "secret"
NUMBERS = 9  # The tenth value of a kind is numbered 1 again.
PLACEHOLDERS = [f"[{kind}{number + 1}]" for kind in KINDS for number in range(NUMBERS)]
PLACEHOLDER = re.compile(rf"\[(?:{'|'.join(KINDS)})[1-{NUMBERS}]\]")
BLANK_TO_FILL = rf"\[(?:{'|'.join(KINDS)}|price|time|date)\]"  # what a reply shows for a value that nothing supports
ONE_NAME = [(r"\[name\](?: \[name\])+", "[name]")]  # A name of several words is one blank.
