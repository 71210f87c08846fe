"""Long and wide tables, with their ids and inputs."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from seqrl_cli.contract import InputError
from seqrl_cli.series.collection import Collection
from tests.series.conftest import NAN, following, read


def test_long_table_with_gaps_and_future_inputs(caplog):
    text = "s,t,y,u\nb,3,7,1\n007,4,3,0\n007,5,,1\n007,1,,9\n007,2,1,1\nc,1,,0\n"
    data = read(text, target="y", time="t", id="s", known="u")
    assert data.ids == ["007", "b"] and "'c'" in caplog.text
    assert_array_equal(data.values[:, 0], [1, NAN, 3, NAN, 7])
    assert_array_equal(data.known[:, 0], [1, NAN, 0, 1, 1])
    assert_array_equal(data.offsets, [0, 4, 5])
    assert_array_equal([data.lengths, data.starts], [[3, 1], [1, 2]])
    parts = {k: getattr(data, k) for k in ["keys", "offsets", "values", "known", "lengths", "starts"]}
    assert following(Collection.from_description(data.description(), **parts)) == "007,5"


def test_a_flag_that_is_blank_when_off_is_not_silently_lost():
    with pytest.raises(InputError, match=r"line 3: u is blank.*write 0"):
        read("y,u\n1,1\n2,\n3,1\n", target="y", known="u")
    assert_array_equal(read("y,u\n1,TRUE\n2,no\n", target="y", known="u").known[:, 0], [1, 0])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("y\n1\n2\n", "2"),
        ("Year,y\n1990,1\n1991,2\n", "1992"),
        ([1.5, 2.5], "2"),
        ("date,y\n19580329,1\n19580405,2\n", "1958-04-12"),
        (",y\n2024-01,1\n2024-02,2\n", "2024-03-01"),
        (pd.Series([1, 2], pd.date_range("2024-01-01", periods=2, name="d")), "2024-01-03"),
        ("V1,V2,V3,V4\nH1,1,2\nH2,1,2,3\n", "H1,2"),
        ("shop,2024-01,2024-02,\n007,1,2,\n", "007,2024-03-01"),
        ("country,2001,2002\nPeru,1,2\n", "Peru,2003"),
    ],
)
def test_plain_tables_need_no_settings(source, expected):
    assert following(read(source)) == expected


@pytest.mark.parametrize("text", ["t,x1,x2\n1,2,3\n2,3,4\n", "s,y\na,1\nb,2\n", "s,p,q\na,1,2\n"])
def test_other_tables_ask_for_the_keys(text):
    with pytest.raises(InputError, match=r"data\.target"):
        read(text)


def test_wide_rows_keep_inner_gaps_and_lose_padding():
    data = read("V1,V2,V3,V4,V5\nb,1,,3,\na,,,5,6\n")
    assert (data.ids, data.targets) == (["b", "a"], ["value"])
    assert_array_equal(data.values[:, 0], [1, NAN, 3, 5, 6])
    assert following(read("V1,V2\nc,1\n", data)) == "c,1"
    with pytest.raises(InputError, match=r"line 3.*line 2"):
        read("V1,V2,V3\na,1,2\na,3,4\n", layout="wide")


def test_ids_of_several_columns_and_spellings(caplog):
    text = "s,k,t,y\nCafé,1,1,1\nCafé,1,2,2\nCAFE\u0301,1,3,3\nx,2,1,4\nX,2,1,5\n"
    data = read(text, target="y", time="t", id=["s", "k"])
    assert (data.ids, following(data)) == (["Café / 1", "X / 2", "x / 2"], "Café,1,4")
    assert "differ only in spelling" in caplog.text


@pytest.mark.parametrize(
    "titles", ["2001,2002,Total", "2024-01,2024-02,Sum", "V1,V2,Total", "2001,2002,Change"]
)
def test_a_column_of_totals_is_no_step(titles):
    assert_array_equal(read(f"id,{titles}\na,1,2,3\n").values[:, 0], [1, 2])


@pytest.mark.parametrize(("last", "ids"), [("3,4", 3), ("30,40", 3), ("6,8", 2)])
def test_a_row_called_total_is_a_series_unless_it_adds_up(last, ids):
    assert len(read(f"firm,2001,2002\nShell,1,2\nBP,5,6\nTotal,{last}\n").ids) == ids
