"""Workbooks, Parquet and data in memory."""

import datetime
import io
import math

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from seqrl_cli.contract import InputError
from seqrl_cli.tables import sources
from seqrl_cli.tables.reading import read_table
from seqrl_cli.tables.settings import TableSettings
from tests.tables.conftest import NAN, assert_columns, read, workbook


def test_bad_sources(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 3)
    (tmp_path / "big.csv").write_text("y\n1\n")
    for source, message in [
        (None, "input table is needed"),
        (tmp_path, "cannot read"),
        (tmp_path / "absent.csv", "cannot read"),
        (tmp_path / "big.csv", "over the limit"),
        (io.BytesIO(b"y\n1\n"), "over the limit"),
        ([[1, 2]], "needs 1 values"),
        ([[1], [2, 3]], "equal length"),
        ([], "no rows"),
        (io.StringIO("y"), "binary mode"),
        ({"y": [1], "z": [1, 2]}, "not a table"),
        ({"y": [1, math.inf]}, "row 2, column 'y'"),
        ({"y": [[1], [2]]}, "column 'y'"),
        ({"y": pd.to_datetime(["2024-01-01"])}, "not a number"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source, ["y"])


def test_data_in_memory():
    assert_columns(read_table([["007", 1], [8, None]], ["y"], ["id"]), id=["007", "8"], y=[1, NAN])
    assert_columns(read_table(np.array([1, NAN, 2]), ["y"]), y=[1, NAN, 2])
    assert_columns(read_table({"Y": [1.234, "2,5"]}, ["y"]), y=[1.234, 2.5])
    assert_columns(read_table({"x": [1, None, 2], "y": [None, None, 3]}, ["y"]), y=[NAN, 3])
    assert read_table(np.ones((2, 3)), others="number").frame.shape == (2, 3)
    frame = pd.DataFrame({"y": [1, 2]}, pd.date_range("2024-01-01", periods=2, name="t"))
    assert read_table(frame, ["y"], ["t"]).frame.t.tolist() == list(frame.index)


def test_workbook(tmp_path):
    stamps = [datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 1, 12)]
    rows = [["Title"], [], ["t", "id", 2024], [stamps[0], "007", 1.234], [stamps[1], 8, "2,5"]]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        for row, cells in enumerate([*rows, ["Source: the office"]]):
            sheet.write_row(row, 1, cells)
    table = read_table(tmp_path / "a.xlsx", ["2024"], ["t", "id"])
    assert table.frame.to_dict("list") == {"t": stamps, "id": ["007", "8"], "2024": [1.234, 2.5]}
    assert table.frame.t.dtype.kind == "M"
    assert table.where(1).endswith("a.xlsx, sheet Data, row 5")
    assert read_table(tmp_path / "a.xlsx", ["2024"], others="keep").frame.shape == (2, 3)
    with pytest.raises(InputError, match=r"data\.sheet"):
        read_table(tmp_path / "a.xlsx", ["y"], settings=TableSettings(sheet="Other"))


@pytest.mark.parametrize(
    "values",
    [
        *(np.array([1, 2], kind) for kind in [">f8", ">f4", ">i4", np.longdouble]),
        pd.arrays.SparseArray([1.0, 2]),
        pd.Categorical([1, 2]),
    ],
)
def test_unusual_arrays_are_read(values):
    assert_columns(read_table({"x": values}, ["x"]), x=[1, 2])


def test_a_frame_with_no_columns_is_refused():
    with pytest.raises(InputError, match="no columns"):
        read_table(pd.DataFrame(index=[1]), ["x"])


def test_a_workbook_reads_as_its_csv_would():
    assert_columns(read(workbook([["y"], [9]], [["y"], [1]], hidden=[0]), "y"), y=[1])
    assert_columns(read(workbook([["y"], [1], ["#N/A"], [], [2], [3]]), "y"), y=[1, NAN, NAN, 2, 3])
    assert_columns(read(workbook([["id"], [5901234123457]]), "", ["id"]), id=["5901234123457"])
    assert_columns(read(workbook([[1, 2.5], [2, 4]]), ["2"]), **{"2": [2.5, 4]})


def test_parquet_keeps_an_unnamed_index_of_dates():
    frame = pd.DataFrame({"y": [1.0, 2.0]}, pd.period_range("2024-01", periods=2, freq="M"))
    assert read(frame.to_parquet(), "y", others="keep").frame.date[1] == pd.Timestamp("2024-02-01")
