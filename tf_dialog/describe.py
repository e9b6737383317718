"""Shows how data was understood, before you train on it.

python -m tf_dialog.describe --data=chats.jsonl
"""

import dataclasses
import json
from typing import Any

from tf_dialog import cli
from tf_dialog.data.privacy.masking import masking
from tf_dialog.data.privacy.settings import PrivacySettings
from tf_dialog.data.profile import Profile
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally, listed
from tf_dialog.data.transcript import transcript
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class DescribeSettings(Settings):
    """Output"""

    json: bool = setting(False, "Print one JSON object instead of text.")
    examples: int = setting(3, "How many dialogues to show.", least=0)
    write: str = setting("", "A file in which to write the dialogues exactly as they would be learned, one a line.")
    entropy_plot: str = setting("", "A .png, .svg or .pdf file in which to plot the replies' entropy by position.")


def main(flags: dict[str, Any]) -> None:
    settings, tally = DescribeSettings.from_dict(flags), Tally()
    profile = Profile(settings.examples, settings.entropy_plot)
    read, privacy = ReadSettings.from_dict(flags), PrivacySettings.from_dict(flags)
    with (
        transcript(settings.write, read.data) as write,
        masking(read_dialogues(read, tally), privacy, read.mask) as (masker, dialogues),
    ):
        for dialogue in dialogues:
            profile.add(dialogue)
            write(dialogue)
    report = tally.summary() | profile.summary()
    report["masked_turns"], report["kept"] = (masker.masked_turns, masker.public.standing) if masker else (0, {})
    if settings.entropy_plot:
        profile.plot_entropy()
    print(json.dumps(report) if settings.json else "\n".join(_lines(report)))


def _lines(report: dict[str, Any]) -> list[str]:
    spread = "median {median}, 95% up to {p95}, most {max}"
    sections = {
        "Read": [f"{name} ({format})" for name, format in report["files"].items()],
        "Not read": [f"{name} ({why})" for name, why in report["skipped"].items()],
        "Columns": report["columns"],
        "Found": ["{dialogues:,} dialogues, {turns:,} turns, {replies:,} replies to learn".format(**report)],
        "Learned": [report["learned"]],
        "Dropped": [f"{count:,} {what}" for what, count in report["dropped"].items()] or ["nothing"],
        "Masked": [f"{report['masked_turns']:,} turns"],
        "The desk's own": [f"{value} (in {count:,} dialogues)" for value, count in report["kept"].items()],
        "Turns by speaker": [listed(report["speakers"])],
        "Turns a dialogue": [spread.format(**report["dialogue_turns"])],
        "Words a turn": [spread.format(**report["turn_words"])],
        "Commonest replies": [f"{count:,} x {reply}" for reply, count in report["commonest_replies"].items()],
    }
    for number, example in enumerate(report["examples"], 1):
        turns = zip(example["turns"], example["learned"], strict=True)
        sections[f"Dialogue {number}"] = [f"{'learn' if learned else 'given'}: {turn}" for turn, learned in turns]
    return [
        f"{'' if i else title:<19}{cli.printable(text[:150])}{'...' * (len(text) > 150)}"
        for title, texts in sections.items()
        for i, text in enumerate(texts if len(texts) <= 12 else [*texts[:10], f"and {len(texts) - 10:,} more"])
    ]


if __name__ == "__main__":
    cli.run(main, ReadSettings, PrivacySettings, DescribeSettings)
