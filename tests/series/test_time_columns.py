"""Which columns hold the time, and so the order of the rows."""

import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from seqrl_cli.contract import InputError
from seqrl_cli.series.collection import Collection
from tests.series.conftest import following, read, stamped


def test_without_time_rows_are_in_file_order():
    data = read("s,y\nb,5\na,1\nb,4\n", target="y", id="s")
    assert_array_equal(data.values[:, 0], [1, 5, 4])
    assert following(Collection([[]], np.array([0, 3]), np.zeros((3, 1)))) == "3"


def test_a_column_of_dates_orders_the_rows_unless_told_not_to():
    text = "date,y,note\n2024-03,3,a\n2024-02,2,b\n2024-01,1,c\n"
    assert_array_equal(read(text, target="y").values[:, 0], [1, 2, 3])
    assert_array_equal(read(text, target="y", time=[]).values[:, 0], [3, 2, 1])
    with pytest.raises(InputError, match=r"set data\.id"):
        read("s,date,y\na,2024-01,1\nb,2024-01,2\n", target="y")


@pytest.mark.parametrize(
    ("name", "parts", "expected"),
    [
        ("month", (12, 1), "2016-02-01"),
        ("month", ("Dec", "January"), "2016-02-01"),
        ("period", (4, 1), "2016-04-01"),
        ("q", ("Q4", "Q1"), "2016-04-01"),
        ("week", (53, 1), "2016-01-11"),
    ],
)
def test_a_year_and_its_part_in_two_columns(name, parts, expected):
    text = f"year,{name},y\n2015,{parts[0]},1\n2016,{parts[1]},2\n"
    assert following(read(text, target="y", time=["year", name])) == expected


def test_date_and_time_in_two_columns():
    text = "d;c;y\n13/03/2004;22.00.00;2,5\n13/03/2004;23.00.00;2\n"
    assert following(read(text, target="y", time=["d", "c"])) == "2004-03-14,00:00:00"
    assert following(read(text, target="y")) == "2004-03-14,00:00:00"


def test_a_workbook_with_date_and_time_cells():
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        day, clock = (book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "hh:mm"))
        sheet.write_row(0, 0, ["s", "d", "c", "y"])
        for row, stamp in enumerate(pd.date_range("2024-02-28 23:00", periods=3, freq="h"), 1):
            sheet.write_row(row, 0, [7, None, None, row])
            sheet.write_datetime(row, 1, stamp.date(), day)
            sheet.write_datetime(row, 2, stamp.time(), clock)
    stream.seek(0)
    assert following(read(stream, target="y", time=["d", "c"], id="s")) == "7,2024-02-29,02:00:00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Year,Month,y\n2023,November,1\n2023,December,2\n", "2024-01-01"),
        ("year,month,day,hour,y\n2024,2,29,22,1\n2024,2,29,23,2\n", "2024-03-01"),
        ("# Notes on it\n# year month y\n 2023  11  1.5\n 2023  12  2.5\n", "2024-01-01"),
        ("land,code,what,2001,2002,\nPeru,PE,cars,1,2,\nChad,TD,cars,1,2,\n", "Peru,2003"),
        ("land,code,what,2001,2002\nPeru,PE,cars,1,2\nPeru,PE,vans,1,2\n", "Peru,cars,2003"),
        ("2024-01-01,5\n2024-01-02,6\n", "2024-01-03"),
    ],
)
def test_times_are_found_without_being_named(text, expected):
    assert following(read(text)) == expected


def test_a_week_beside_its_day_is_not_a_month():
    assert following(read("year,week,day,y\n2024,2,1,5\n2024,2,2,6\n")) == "2024-01-10"


def test_years_that_only_count_leave_the_rows_in_file_order():
    assert following(read("year,month,y\n1,1,5\n1,2,6\n", target="y")) == "2"


def test_a_year_beside_date_cells_is_refused():
    frame = pd.DataFrame({"a": [2020, 2020], "b": pd.date_range("2020", periods=2), "y": [1, 2]})
    with pytest.raises(InputError, match="row 1"):
        read(frame, target="y", time=["a", "b"])


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["03.2022", "02.2022", "01.2022"], "2022-04-01"),
        (["FY2023", "FY2022", "FY2021"], "2024"),
        (["FY01", "FY00", "FY99"], "2002"),
        (["2023", "2022", "2021"], "2024"),
        (["2019 [YR2019]", "2018 [YR2018]", "2017 [YR2017]"], "2020"),
    ],
)
def test_the_newest_may_come_first(times, expected):
    long = f"Jahr,y\n{times[0]},3\n{times[1]},2\n{times[2]},1\n"
    wide = f"id,{','.join(times)}\na,3,2,1\n"
    for text, options in (long, {"target": "y"}), (wide, {}):
        data = read(text, **options)
        assert_array_equal(data.values[:, 0], [1, 2, 3])
        assert following(data).endswith(expected)
        assert following(read(text, data)).endswith(expected)


@pytest.mark.parametrize(
    "times", [[1700007200, 1700003600, 1700000000], ["Mär 2023", "Dez 2022", "Okt 2022"]]
)
def test_an_unknown_time_that_falls_is_asked_about(times):
    with pytest.raises(InputError, match=r"t only falls.*data\.time"):
        read(stamped(times), target="y")
    assert_array_equal(read(stamped(times[::-1]), target="y").values[:, 0], [0, 1, 2])


def test_a_date_takes_its_hour_only_if_it_repeats():
    assert following(read("date,hour,y\n2024-01-01,22,1\n2024-01-01,23,2\n")) == "2024-01-02,00:00:00"
    assert following(read("date,hour,y\n2024-01-01,7,1\n2024-01-02,9,2\n", target="y")) == "2024-01-03"
