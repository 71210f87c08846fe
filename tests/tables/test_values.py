"""Numbers and missing values."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqrl_cli.contract import InputError
from tests.tables.conftest import NAN, assert_columns, quick, read


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("y\n1,5\n2\n", {}, [1.5, 2]),
        ("y\n1.234\n2.345\n", {}, [1.234, 2.345]),
        ("y\n1,234\n", {"decimal": ","}, [1.234]),
        ("y\n1,234\n", {"decimal": "."}, [1234]),
        ("y\n1,234\n1,234,567\n", {}, [1234, 1234567]),
        ("x;y\n1;1.234\n1;0.125\n", {}, [1.234, 0.125]),
        ("x\ty\n1\t1.234\n1\t2,5\n", {}, [1234, 2.5]),
        ("y\n1\n2\n\nSource: us\n", {}, [1, 2]),
        ("x,y\n1,\n2,NA\n3,.\n4,#N/A\n5, n/a\n", {}, [NAN] * 5),
        ("x;y\n1;-200\n2;-200,0\n3;x\n4;1,5\n", {"missing": ["-200", "X"]}, [NAN] * 3 + [1.5]),
        ("y\ninf\n1\n", {"missing": ["inf"]}, [NAN, 1]),
        ("id,y\nOslo,1\nNew York,\n", {}, [1, NAN]),
        ("id,y\nTotal,1\nTotal,2\n", {}, [1, 2]),
        ("Y,y\n1,2\n", {}, [2]),
        ("x, Y \n1,2\n", {}, [2]),
        ("sep=;\nx;y\n1;2\n", {}, [2]),
        ("x  y\n1   2\n", {"separator": " "}, [2]),
        ("x\ty\n1\t2\n", {"separator": "tab"}, [2]),
        ("x,y\n1,2\n".encode("utf-16-le"), {"encoding": "UTF-16LE"}, [2]),
    ],
)
def test_values(text, options, expected):
    assert_columns(read(text, "yy", **options), y=expected)


def test_lone_column_of_decimal_commas_with_no_names_given():
    assert_columns(read("y\n1,5\n2,5\n", "", others="number"), y=[1.5, 2.5])


@pytest.mark.parametrize(
    ("text", "expected"), [('y\n\n1\n\n""\n2\n3\n\n', [1, NAN, NAN, 2, 3]), ("y\n\n1\n\n2\n\n", [1, 2])]
)
def test_a_blank_within_a_lone_column_is_a_missing_value(text, expected):
    assert_columns(read(text, "y"), y=expected)


def test_complete_counts_rows_and_keeps_places(caplog):
    table = read("Title\nx,y\n1,\n\n2,3\n").complete(["x", "y"])
    assert table.matrix(["y", "x"]).tolist() == [[3, 2]]
    assert table.where(0) == "input, line 5"
    assert "dropped 1 of 2 rows" in caplog.text
    with pytest.raises(InputError, match="every row"):
        read("x,y\n1,\n").complete(["y"])


def test_late_cells_settle_the_mark_and_keep_their_line():
    text = "x;y\n" + "1234567;1,234\n" * 90_000
    assert read(text + "1;2,5\n").frame.y[0] == 1.234
    with pytest.raises(InputError, match="line 90002, column 'y'"):
        read(text + "1;?2\n", decimal=",")


@quick
@given(
    st.lists(st.from_regex(r"-?[0-9]{1,25}\.[0-9]{4,30}(e-?[0-9]{1,2})?", fullmatch=True), min_size=1),
    st.sampled_from(".,"),
)
def test_numbers_are_correctly_rounded(cells, mark):
    text = "y\n" + "\n".join(cells).replace(".", mark)
    assert read(text, "y").frame.y.tolist() == [float(cell) for cell in cells]


def test_percentages_and_prices_are_the_numbers_written():
    table = read('p,d,k\n1.5%,$5.50,$\n-2 %,"-$1,200.25",$$\n0,NA,$\n', "", others="any")
    assert_columns(table, p=[1.5, -2, 0], d=[5.5, -1200.25, NAN], k=["$", "$$", "$"])
    assert_columns(read("x;y\n1,5 €;2\u00a0%\n"), x=[1.5], y=[2])
    for mixed in "y\n5%\n0.05\n", "y\n$5\n€5\n":
        with pytest.raises(InputError, match=r"line 3.*another unit"):
            read(mixed, "y")
