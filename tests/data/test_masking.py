"""What becomes a placeholder and what stays, through `describe`'s own `main`."""

import json

import pytest

from tf_dialog import describe
from tf_dialog.errors import UserError


@pytest.fixture
def mask(tmp_path, capsys):
    """Dialogues, or (customer, dialogue) pairs -> the turns that would be learned, and the desk's listed values."""

    def mask(dialogues, **lists):
        with (tmp_path / "in.jsonl").open("w") as file:
            for customer, turns in (x if isinstance(x, tuple) else (None, x) for x in dialogues):
                messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(turns)]
                print(json.dumps({"messages": messages} | ({"id": customer} if customer else {})), file=file)
        for name, text in lists.items():
            (tmp_path / name).write_text(text)
        flags = {"data": "in.jsonl", "write": "out.jsonl", **{name: name for name in lists}}
        describe.main({"json": True} | {flag: str(tmp_path / name) for flag, name in flags.items()})
        lines = (tmp_path / "out.jsonl").read_text().splitlines()
        turns = [[message["content"] for message in json.loads(line)["messages"]] for line in lines]
        return turns, list(json.loads(capsys.readouterr().out)["kept"])

    return mask


HIDDEN = {
    "Write to ann.o'neil+shop@mail.example.org.": "Write to [email1].",
    "请发到li_3@example.cn谢谢": "请发到[email1]谢谢",
    "It is bo @ post.example or bo(at)post.example": "It is [email1] or [email2]",
    "Call +1 (202) 555-0143, or (202) 555-0188": "Call [phone1], or [phone2]",
    "555-0143 or 06.39.98.12.34, I repeat: 555 0143": "[phone1] or [phone2], I repeat: [phone1]",
    "电话１３９００１３９０００吧": "电话[phone1]吧",
    "Card 5500 0000 0000 0004!": "Card [number1]!",
    "Send it to DE89 3704 0044 0532 0130 00 today": "Send it to [number1] today",
    "Open https://shop.example/a?key=1.": "Open [link1].",
    "I live at 7 Old Mill Road, in flat 402": "I live at [address1], in flat [code1]",
    "Parcel 48213 or QX-99120": "Parcel [code1] or [code2]",
    "I am Ivo Brandt. Ivo for short": "I am [name1] [name2]. [name1] for short",
    "Ask Rose or Mr. Baker about the rose": "Ask [name1] or Mr. [name2] about the rose",
    "it is for wojciechowska, as you know": "it is for [name1], as you know",
    "Passcode: daisy, and the PIN for my card is 0007.": "Passcode: [secret1], and the PIN for my card is [secret2].",
    "Use Fern!gully9 as your password": "Use [secret1] as your password",
    "Try the API key 7hGt5Rk2, yes, 7hGt5Rk2": "Try the API key [secret1], yes, [secret1]",
    "密码是abc123": "密码是[secret1]",
}
KEPT = [
    "We open 08.30-18.00, or 0830-1800, on Monday",
    "It is $12,500, 2.750.000 rupiah or 45000 dollars",
    "on 2024-03-15 10:30 (15.03.2024) or in 1914-1918",
    "Get version 11.2.20348 from 192.168.10.100",
    "We have sizes 38 40 42 44, and pi is 3.1415926",
    "The 2nd mp3 is at 10am, in 1080p",
    "My password is wrong, so I can't login. Reset it",
    "Update the firmware, me@home",
]


def test_private_values_become_numbered_placeholders_and_figures_stay(mask):
    turns, listed = mask([[text, "That is fine."] for text in [*HIDDEN, *KEPT]])
    assert [first for first, _ in turns] == [*HIDDEN.values(), *KEPT]
    assert listed == []
    assert mask(turns)[0] == turns


@pytest.mark.parametrize("times", [5, 6])
def test_what_the_desk_tells_many_customers_is_kept_and_listed(mask, times):
    reply = "Zorblat is at 4 Quay Street, on 0300 555 0101."
    turns, listed = mask([[f"Where is shop {i}?", reply] for i in range(times)])
    assert turns[0][1] == (reply if times == 6 else "[name1] is at [address1], on [phone1].")
    assert listed == (["0300 555 0101", "4 Quay Street"] if times == 6 else [])


@pytest.mark.parametrize(
    "dialogue",
    [
        ["Ring 0300 555 0199", "We will ring 0300 555 0199."],
        ["Please ring", "We will call you on 0300 555 0199."],
        ("the same conversation", ["Please ring", "Dialling 0300 555 0199."]),
        ["What is the wifi password?", "It's sunflower."],
        ["I need the door code.", "Sure. Type Gate0199 on the pad."],
    ],
)
def test_a_frequent_callers_number_and_a_shared_secret_are_never_the_desks_own(mask, dialogue):
    turns, listed = mask([dialogue] * 40)
    assert listed == []
    assert not any(value in turn for value in ("0199", "sunflower") for turn in turns[0])


def test_a_rare_full_name_is_hidden_though_its_parts_are_common(mask):
    common = [[f"Is Mary in at {i}?", "No, but Johnson is."] for i in range(6)]
    turns, _ = mask([*common, ["Who is it?", "It is Mary Johnson."]])
    assert (turns[0], turns[-1][1]) == (common[0], "It is Mary [name1].")


def test_keep_and_hide_override_the_counts(mask):
    common = [
        [f"Is project blue ready by {i}?", "Ask Zorblat on 0300 555 0101 or zorblat@shop.example"] for i in range(9)
    ]
    hide = "\ufeffPROJECT BLUE\r\n\r\nzorblat\r\n0300-555-0101\r\n"
    turns, listed = mask([*common, ["Who?", "Ask Ivo on 555 0143."]], keep="ivo\n555 0143", hide=hide)
    assert turns[0] == ["Is [name1] ready by 0?", "Ask [name2] on [phone1] or [email1]"]
    assert (turns[-1][1], listed) == ("Ask Ivo on 555 0143.", [])
    with pytest.raises(UserError, match="both list 'ivo'"):
        mask(common, keep="Ivo", hide="IVO")
