import pytest

from tf_dialog.data.masking import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to ann.o'neil+shop@mail.example.org.", "Write to █."),
        ("请发到li_3@example.cn谢谢", "请发到█谢谢"),
        ("Call +1 (202) 555-0143, or (202) 555-0188", "Call █, or █"),
        ("555-0143 or 06.39.98.12.34", "█ or █"),
        ("Card 4111 1111 1111 1111!", "Card █!"),
        ("电话１３８００１３８０００吧", "电话█吧"),
    ],
)
def test_addresses_and_long_numbers_are_hidden(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "text",
    ["order 123456", "on 2024-03-15 10:30", "(15.03.2024)", "1914-1918", "192.168.10.100", "3.1415926", "me@home"],
)
def test_other_numbers_stay(text):
    assert mask(text) == text
