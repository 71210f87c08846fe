import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqrl_cli.contract import InputError
from seqrl_cli.runner.outputs import write_output
from seqrl_cli.tables.reading import read_table
from seqrl_cli.tables.writing import csv_bytes, encode_table, write_table


def save(frame, path):
    write_output(path, encode_table(frame, path))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1, np.nan, -2.0, 1e-300], "0.1\n\n-2\n1e-300"),
        (["a b", "a,b", 'a"', "a\nb"], '"a b"\n"a,b"\n"a"""\n"a\nb"'),
        (["=1+1", "@a", "-1+2", "+A1", "-3.5", "+1e3"], "'=1+1\n'@a\n'-1+2\n'+A1\n-3.5\n+1e3"),
        (pd.to_datetime(["2024-01-31", None]), "2024-01-31\n"),
        (pd.to_datetime(["2024-01-31 10:30"]), "2024-01-31 10:30:00"),
        (pd.to_datetime(["2024-01-31 00:00+01:00"]), "2024-01-31 00:00:00+0100"),
    ],
)
def test_cells(values, expected):
    assert csv_bytes(pd.DataFrame({"=é": values})).decode() == f"'=é\n{expected}\n"


def test_open_file_gets_csv_with_blanks():
    write_table(pd.DataFrame({"a": [np.nan], "b": [1]}), stream := io.BytesIO())
    assert stream.getvalue() == b"a,b\n,1\n"


@pytest.mark.parametrize("ending", [".csv", ".TSV", ".parquet", ".xlsx"])
def test_formats_read_back(tmp_path, ending):
    frame = pd.DataFrame({"id": ["007", "a,\tb"], "y": [0.1, np.nan]})
    save(frame, path := tmp_path / f"out{ending}")
    pd.testing.assert_frame_equal(read_table(path, ["y"], ["id"]).frame, frame)


@pytest.mark.parametrize("ending", [".parquet", ".xlsx"])
def test_typed_formats_keep_dates_and_formula_like_text(tmp_path, ending):
    frame = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=2), "=a": ["=1+1", "{=1}"]})
    save(frame, path := tmp_path / f"out{ending}")
    assert read_table(path, texts=["t", "=a"]).frame.to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("a.json", 1, "end its name"), ("a.xlsx", 2**20, "a sheet holds"), ("no/a.csv", 1, "cannot")],
)
def test_refusals_leave_no_file(tmp_path, name, rows, message):
    with pytest.raises(InputError, match=message):
        save(pd.DataFrame({"y": np.zeros(rows)}), tmp_path / name)
    assert not list(tmp_path.iterdir())


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.text('a1é,;" \t\n'), st.floats(allow_nan=False, allow_infinity=False)), min_size=1)
)
def test_csv_round_trip_is_exact(rows):
    data = csv_bytes(pd.DataFrame(rows, columns=["text", "y"]))
    frame = read_table(io.BytesIO(data), ["y"], others="keep").frame
    assert list(frame.itertuples(index=False, name=None)) == rows
