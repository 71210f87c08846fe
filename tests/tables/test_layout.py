"""Which rows are the header, the data, comments and a footer."""

import numpy as np
import pytest

from seqrl_cli.contract import InputError
from tests.tables.conftest import NAN, assert_columns, read, workbook


def test_other_columns(caplog):
    text = ",a,y,b,a,\n0, 1.50,2,,3,\n"
    kept = read(text, "y", others="keep").frame
    assert list(kept) == ["(column 1)", "a", "y", "b", "a (column 5)"]
    assert kept.iloc[0].tolist() == ["0", " 1.50", 2, "", "3"]
    assert read(text, "", others="number").frame.to_numpy().tolist() == [[1.5, 2, 3]]
    assert "left out column 1" in caplog.text


@pytest.mark.parametrize("text", ["Title\n\nx;y\n1,5;2,5\n3,5;4\n", "x,y\n1.5,2.5\n3.5,4"])
def test_no_names_given(text):
    assert_columns(read(text, "", others="number"), x=[1.5, 3.5], y=[2.5, 4])


def test_series_in_rows_may_differ_in_length():
    table = read("id,a,b\nH1,1,2\nH2,3\n", "", ["id"], "number")
    assert_columns(table, id=["H1", "H2"], a=[1, 3], b=[2, NAN])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_empty_rows_and_a_footer_keep_the_fast_path(monkeypatch, end):
    monkeypatch.setattr("seqrl_cli.tables.delimited._Body._evened", None)
    lines = ["x,y", "", "1,2", ",", " , ", "3,4", "5,6", "", "Source: a survey", ",", ""]
    table = read(end.join(lines))
    assert_columns(table, x=[1, 3, 5], y=[2, 4, 6])
    assert table.lines.tolist() == [3, 6, 7]


@pytest.mark.parametrize("save", [lambda rows: "\n".join(map(",".join, rows)), workbook])
def test_an_id_with_other_rows_is_no_footer(save, caplog):
    rows = [["id", "y"], ["Total Oil", "1"], *[["b", "2"]] * 20_000, ["Total Oil", "3"]]
    assert read(save([*rows, ["Sum", "4"], ["Mean", "5"]]), "y").frame.y.iloc[-1] == 3
    assert "a footer of 2 rows: 'Sum'" in caplog.text


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1,2.5\n2,4\n", [1, 2.5]),
        ("2024-01-05,7\n2024-01-06,8\n", ["2024-01-05", 7]),
        ("1.5,a\n2,a\n", [1.5, "a"]),
    ],
)
def test_with_no_header_columns_are_numbered(text, first):
    frame = read(text, "", others="any").frame
    assert (list(frame), frame.iloc[0].tolist()) == (["column 1", "column 2"], first)


@pytest.mark.parametrize("text", ["0,1\n5.5,6.5\n", "1,5\n2,7\n"])
def test_a_doubtful_first_row_is_asked_about(text):
    with pytest.raises(InputError, match="two ways"):
        read(text, "", others="any")


@pytest.mark.parametrize("text", ["# of shop,x,y\na,1,2\n", "# Notes\n# shop;x;y\na;1;2\n", "x,y\n1,2\n\f\n"])
def test_a_commented_header_above_text_and_a_page_break(text):
    assert_columns(read(text), x=[1], y=[2])


def test_last_rows_of_words_do_not_each_cost_a_search_of_the_file(monkeypatch):
    monkeypatch.setattr("seqrl_cli.tables.delimited._Body._recurs", lambda *_: pytest.fail("searched"))
    table = read("id\n" + "".join(f"shop{i}\n" for i in range(50)), "", ["id"])
    assert len(table.frame) == 50


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a,?,2\nb,1,3\nc,4,5\n", ["a", NAN, 2]),
        ("Ann,31,1.7\nBob,45,1.8\n", ["Ann", 31, 1.7]),
        ("?,2.5\n1,3\n4,5\n", [NAN, 2.5]),
        ("# 2024\n1.5\n2.5\n", [1.5]),
        ("# 2024-01-31\n1.5\n2.5\n", [1.5]),
    ],
)
def test_the_first_row_of_data_is_kept(text, first):
    np.testing.assert_equal(read(text, "", others="any").frame.iloc[0].tolist(), first)


@pytest.mark.parametrize("header", ["id,2001,2005,2006", "id,1,2,3", "id,400,410,420", "id,x,7,3", ",0,1,2"])
def test_numbers_may_name_columns(header):
    assert len(read(header + "\nAnn,1,5,2\nBob,4,3,6\n", "", others="any").frame) == 2


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("lines", ["y|1|# 2024|2|#|3|\x1a", 'x,y|a,1|# a "note, too|b,2|## 2024|c,3\x1a'])
def test_comments_among_the_data_leave_no_gap(lines, end):
    table = read(lines.replace("|", end), "y")
    assert_columns(table, y=[1, 2, 3])
    assert table.lines.tolist() == [2, 4, 6]


def test_a_label_or_a_quoted_line_is_no_comment():
    table = read('id,y\n"a\n# b\nc",1\n# of shops,2\n', "y", ["id"])
    assert_columns(table, id=["a\n# b\nc", "# of shops"], y=[1, 2])
