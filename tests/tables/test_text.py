import pytest

from seqrl_cli import InputError
from seqrl_cli.tables.pairs import read_pairs
from seqrl_cli.tables.text import read_lines


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.txt").write_bytes(text.encode(encoding))
        return path

    return write


def test_files_of_unequal_length_are_refused_with_both_counts(file):
    with pytest.raises(InputError, match=r"has 3 lines, and .* has 2"):
        read_pairs([file("a\nb\nc\n"), file("A\nB")])


def test_a_blank_on_one_side_drops_that_pair_and_shifts_no_other(file, caplog):
    assert read_pairs([file("a\n\nc\nd\n"), file("A\nB\n \nD\n")]) == [("a", "A"), ("d", "D")]
    assert "dropped 2 pairs" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_a_line_feed_ends_a_line(file, encoding):
    lines, _ = read_lines(file("a\u2028b\r\nc\rd\x0ce\r\n\r\n", encoding))
    assert lines == ["a\u2028b", "c\rd\x0ce", ""]


def test_quotes_are_ordinary_and_a_third_column_is_ignored(file):
    assert read_pairs(file('"a\tb\tcredit\n\nc"\t"d"\n')) == [('"a', "b"), ('c"', '"d"')]


def test_composed_and_decomposed_accents_are_the_same(file):
    assert read_pairs(file("cafe\u0301\tcaf\u00e9")) == [("caf\u00e9",) * 2]


def test_a_line_with_no_tab_is_named(file):
    with pytest.raises(InputError, match="line 2: there is no tab"):
        read_pairs(file("a\tb\nc,d\n"))


def test_a_file_of_cr_endings_is_not_taken_for_one_pair(file):
    with pytest.raises(InputError, match="CR alone"):
        read_pairs(file("a\tA\rb\tB\r"))
