"""From bytes to text."""

import pytest

from seqrl_cli.contract import InputError
from tests.tables.conftest import CLEAN, assert_columns, read


def test_encodings():
    assert_columns(read("я\n1\n".encode("cp1251"), "я", encoding="Windows-1251"), я=[1])
    for code in ["utf-8", "cp1252"]:
        assert list(read("Température °C\n1\n".encode(code), "", others="number").frame) == ["Température °C"]
    with pytest.raises(InputError, match=r"data\.encoding"):
        read(CLEAN, encoding="nonsense")


@pytest.mark.parametrize("rows", [100, 100_000])
def test_a_stray_byte_gets_its_line(rows):
    with pytest.raises(InputError, match=f"line {rows + 2}: byte 0xe9"):
        read(("y,t\n" + "1,thé à la crème\n" * rows).encode() + b"2,th\xe9\n", "y")


@pytest.mark.parametrize("word", ["café", "Zürich", "España"])
def test_a_stray_byte_in_a_small_file_gets_its_line(word):
    with pytest.raises(InputError, match="line 3: byte 0xe9"):
        read(f"name,y\n{word},1\n".encode() + b"th\xe9,2\n", "y")
    assert read(f"name,y\n{word},1\nthé,2\n".encode("cp1252"), "y", ["name"]).frame.name[0] == word


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
def test_a_first_accent_may_come_late(encoding):
    text = (
        "\ufeff" * (encoding == "utf-16-be")
        + "t,y\n"
        + "plain,1\n" * 2000
        + "Zürich,2\n"
        + "plain,1\n" * 2000
    )
    assert read(text.encode(encoding), "y", ["t"]).frame.t[2000] == "Zürich"
