import pytest

from tf_dialog.data.approved import read_approved
from tf_dialog.errors import UserError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffYes, we can.\r\n\r\n  Call [phone].  \r\nYes, we can.\r\n"),
        ("a.txt", "Reply\nYes, we can.\nCall [phone]."),
        ("a.csv", 'id,reply\n1,"Yes, we can."\n\n2,Call [phone].\n'),
        ("a.CSV", "Our macros;\n\nTitle;RESPONSE\nyes;Yes, we can.\n;\ncall;Call [phone].\n"),
        ("a.tsv", "answer\tteam\nYes, we can.\tsales\nCall [phone].\tsales\n"),
        ("a.csv", "reply\nYes, we can.\nCall [phone].\n"),
        ("a.csv", '"Yes, we can."\nCall [phone].\n'),
    ],
)
def test_a_list_reads_alike_however_it_was_saved(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert read_approved(str(tmp_path / name)) == ["Yes, we can.", "Call [phone]."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"\n\n", "holds 0 replies"),
        ("a.txt", "Yes.".encode("utf-16"), "UTF-8"),
        ("a.csv", b"1;Yes.\n2;No.\n", "several columns"),
        ("a.csv", b"text,reply\na,b\n", "several columns could"),
        ("a.csv", b"id,reply\n1,Yes, we can.\n", "more cells"),
        ("a.xlsx", b"nonsense", "a.xlsx"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_approved(str(tmp_path / name))
