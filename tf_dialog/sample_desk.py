"""Writes the conversations of an invented bicycle shop's help desk, for the tutorial.

python -m tf_dialog.sample_desk --output=desk.jsonl
"""

import dataclasses
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting

# Each subject is a list of steps: a role, and the ways to say it, parted by bars.
SUBJECTS = {
    "repairs": [
        (
            "user",
            "How much is it to replace a {part}?|My {part} is broken. What would a new one cost?|I need a new {part}.",
        ),
        ("tool", "part: {part}; price: ${price}; next slot: {day} at {hour} pm"),
        ("assistant", "A new {part} is ${price}, fitted.|That would be ${price} for the {part}, with fitting."),
        ("user", "When could you do it?|Fine. When is your next slot?"),
        ("assistant", "We can do it on {day} at {hour} pm.|Our next slot is on {day} at {hour} pm. Shall I book it?"),
    ],
    "orders": [
        ("user", "Where is my order?|My {part} has not arrived yet.|Has my order been sent?"),
        ("assistant", "What is your order number?|Could you give me your order number?"),
        ("user", "It is BK-{code}.|My order number is BK-{code}.|BK-{code}, I think."),
        ("tool", "order: BK-{code}; status: sent; arrives: {day}"),
        ("assistant", "Order BK-{code} is on its way, and arrives on {day}.|It was sent, and arrives on {day}."),
    ],
    "stock": [
        ("user", "Do you have a {part} in stock?|Can I pick up a {part} today?"),
        ("tool", "part: {part}; in stock: no; expected: {day}"),
        ("assistant", "Sorry, the {part} is sold out until {day}.|We expect more on {day}. Shall I keep one for you?"),
    ],
    "hours": [
        ("user", "When are you open?|What are your opening hours?|What time do you close today?"),
        ("assistant", "We are open every day from 9 am to 6 pm."),
    ],
    "returns": [
        ("user", "Can I return a {part}?|The {part} does not fit. Can I send it back?"),
        ("assistant", "Yes, you can return it within 30 days.|Of course. Do you still have the receipt?"),
    ],
}
_CLOSING = [("user", "Thank you!|Great, thanks.|Thanks, that is all."), ("assistant", "You're welcome!|Glad to help.")]
_PARTS = "chain", "saddle", "tyre", "brake cable", "front wheel", "pedal", "rear light", "handlebar"
_DAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"


@dataclasses.dataclass(frozen=True)
class SampleSettings(Settings):
    """The sample"""

    output: str = setting("desk.jsonl", "The file to write. It must not exist yet.")
    conversations: int = setting(600, "How many to write.", least=1, most=1_000_000)
    seed: int = setting(0, "Another seed gives another week's conversations.", least=0)


def conversations(count: int, seed: int = 0, subjects: Sequence[str] = tuple(SUBJECTS)) -> Iterator[dict[str, Any]]:
    pick = random.Random(seed)
    for number in range(count):
        values = {"part": pick.choice(_PARTS), "day": pick.choice(_DAYS), "price": pick.randint(11, 99)}
        values |= {"hour": pick.randint(1, 5), "code": pick.randint(100_000, 999_999)}
        steps = SUBJECTS[pick.choice(subjects)] + _CLOSING
        messages = [{"role": role, "content": pick.choice(ways.split("|")).format(**values)} for role, ways in steps]
        yield {"id": f"ticket-{seed}-{number}", "messages": messages}


def main(flags: dict[str, Any]) -> None:
    settings = SampleSettings.from_dict(flags)
    if Path(settings.output).exists():
        raise UserError(f"{settings.output} exists already. Give another --output.")
    lines = (json.dumps(own) + "\n" for own in conversations(settings.conversations, settings.seed))
    Path(settings.output).write_text("".join(lines))
    print(f"Wrote {settings.conversations:,} conversations to {settings.output}.")


if __name__ == "__main__":
    cli.run(main, SampleSettings)
