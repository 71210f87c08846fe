import io
import json
import math

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from seqrl_cli.contract import InputError
from seqrl_cli.series.collection import Collection
from seqrl_cli.series.reading import read_series
from seqrl_cli.series.settings import SeriesSettings

NAN = math.nan
quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def read(text, like=None, **options):
    source = io.BytesIO(text.encode()) if isinstance(text, str) else text
    description = like and json.loads(json.dumps(like.description()))
    return read_series(source, SeriesSettings(**options), description)


def timed(stamps, like=None, **options):
    """One series with these stamps, which are split by |."""
    rows = "".join(f"{stamp};{i}\n" for i, stamp in enumerate(stamps.split("|")))
    return read("t;y\n" + rows, like, target="y", time="t", **options)


def following(collection):
    """The labels of the step after the first series, as text."""
    end = collection.starts[:1] + collection.lengths[:1]
    row = pd.DataFrame(collection.labels(np.array([0]), end)).astype(str).iloc[0]
    return ",".join(row)


@pytest.mark.parametrize(
    ("stamps", "expected", "season"),
    [
        ("2023-11|2023-12", "2024-01-01", 12),
        ("202311|202312|202401", "2024-02-01", 12),
        ("2023M11|2023M12", "2024-01-01", 12),
        ("2023-11-30|2023-12-31|2024-01-31", "2024-02-29", 12),
        ("2023-12-30|2024-01-30|2024-02-29", "2024-03-30", 12),
        ("2023-07-15|2023-08-15|2023-09-15", "2023-10-15", 12),
        ("2024-02-29|2024-03-28|2024-04-30|2024-05-31", "2024-06-28", 12),
        ("2024Q3|2024-Q4|Q1 2025", "2025-04-01", 4),
        ("2023-06-30|2023-09-30", "2023-12-31", 4),
        ("2022-01-01|2023-01-01|2024-01-01", "2025-01-01", 1),
        ("2026-W52|2026-W53|2027-W01", "2027-01-11", 52),
        ("20240220|20240227", "2024-03-05", 52),
        ("2024-01-01|2024-01-29|2024-02-26", "2024-03-25", 13),
        ("Aug 2024|Sept 2024|October 2024", "2024-11-01", 12),
        ("Jan-24|Feb-24", "2024-03-01", 12),
        ("March 1st, 2024|Saturday, March 2nd, 2024", "2024-03-03", 7),
        ("30-JAN-24|31-JAN-24", "2024-02-01", 7),
        ("12/01/2024|13/01/2024", "2024-01-14", 7),
        ("1/12/24|1/13/24", "2024-01-14", 7),
        ("01/11/2023|01/12/2023|01/01/2024", "2024-02-01", 12),
        ("2024-12-23|2024-12-24|2024-12-26|2024-12-27|2024-12-30|2025-01-03", "2025-01-06", 5),
        ("13.01.2024 18.00.00|13.01.2024 18.15.00", "2024-01-13 18:30:00", 96),
        ("1/13/2024 11:00 AM|1/13/2024 12:00 PM", "2024-01-13 13:00:00", 24),
        ("2024-01-13 23:00|2024-01-13 24:00", "2024-01-14 01:00:00", 24),
        ("20240113T220000Z|20240113T230000Z", "2024-01-14 00:00:00+00:00", 24),
        ("2024011321|2024011322", "2024-01-13 23:00:00", 24),
        ("2024-10-27T02:00+02:00|2024-10-27T02:00+01:00", "2024-10-27 03:00:00+01:00", 24),
        ("2024-03-31T00:00+01:00|2024-04-01T00:00+02:00", "2024-04-02 00:00:00+02:00", 7),
        ("2024-03-31T01:00-03:30|2024-03-31T02:00-03:30", "2024-03-31 03:00:00-03:30", 24),
        ("30012023|31012023|1022023", "2023-02-02", 7),
        ("230130|230131|230201", "2023-02-02", 7),
        ("23/01/30|23/01/31|23/02/01", "2023-02-02", 7),
        ("Nov-68|Dec-68|Jan-69", "1969-02-01", 12),
        ("Nov-60|Dec-60", "1961-01-01", 12),
        ("31/12/99|01/01/00", "2000-01-02", 7),
        ("01/11/15|01/12/15|01/01/16", "2016-02-01", 12),
        ("202251|202252|202301", "2023-01-09", 52),
        ("2015.09|2015.1|2015.11|2015.12|2016.01", "2016-02-01", 12),
        ("2015.3|2015.4|2016.1", "2016-04-01", 4),
        ("20153|20154|20161", "2016-04-01", 4),
        ("2010/11|2011/12|2012/13", "2013-01-01", 1),
        ("2015|2015.25|2015.5|2015.75|2016", "2016.25", 1),
        ("104098|104099|104100|104110", "104111", 1),
        ("1999|2000|2001", "2002", 1),
        ("0|5|10|20", "25", 1),
        ("0|0,1|0,2", "0.3", 1),
    ],
)
def test_the_calendar_goes_on(stamps, expected, season):
    collection = timed(stamps)
    assert (following(collection), collection.calendar.season) == (expected, season)


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        ("2024-01-01|2024-01-02|2024-01-01", "line 4.*also on line 2.*data.id"),
        ("01/01/2024|01/02/2024|01/03/2024", 'line 3.*data.date_format to "%d/%m/%Y"'),
        ("23-01-13|23-01-14|23-01-15", 'year first or last.*"%y-%m-%d" or "%d-%m-%y"'),
        ("2024-02-28|2024-02-29|2024-02-30", "line 4.*not a date"),
        ("20240228|20240229|20240230", "line 4.*not a date"),
        ("2024-01-01|today", "line 3.*not a date"),
        ("2024-01-01||2024-01-03", "line 3.*empty"),
        ("2024-01-01|2024-02-01|2024-03-15|2024-04-01", "line 4.*off the grid.*1 month"),
        ("3|10|20|30|40", "line 2.*off the grid"),
        ("0.5|1|1.5|1.7|2|2.5|3", "line 5.*off the grid"),
        ("2024-01-01|2024-01-02|2024-01-03|9024-01-04", "line 5.*from its neighbour"),
        ("1024-01-01|2024-01-02|2024-01-03|2024-01-04", "line 2.*from its neighbour"),
        ("2024-01-01T01:00Z|2024-01-01T02:00", "line 3.*no UTC offset"),
        ("1|2|3|x", "line 5.*not a number"),
    ],
)
def test_bad_stamps_get_their_line(stamps, message):
    with pytest.raises(InputError, match=message):
        timed(stamps)


def test_a_format_settles_ambiguous_dates():
    stamps = "01/01/2024|01/02/2024|01/03/2024"
    assert following(timed(stamps, date_format="%d/%m/%Y")) == "2024-04-01"
    assert following(timed(stamps, date_format="%m/%d/%Y")) == "2024-01-04"
    assert following(timed("2021-13|2021-14", date_format="%G-%V")) == "2021-04-12"
    assert following(timed("1012024|1022024", date_format="%d-%m-%Y")) == "2024-03-01"
    for wrong in "%Y-%m-%d", "%Q":
        with pytest.raises(InputError, match="date_format"):
            timed(stamps, date_format=wrong)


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


def test_a_flag_that_is_blank_when_off_is_not_silently_lost():
    with pytest.raises(InputError, match=r"line 3: u is blank.*write 0"):
        read("y,u\n1,1\n2,\n3,1\n", target="y", known="u")
    assert_array_equal(read("y,u\n1,TRUE\n2,no\n", target="y", known="u").known[:, 0], [1, 0])


def test_date_and_time_in_two_columns():
    text = "d;c;y\n13/03/2004;22.00.00;2,5\n13/03/2004;23.00.00;2\n"
    assert following(read(text, target="y", time=["d", "c"])) == "2004-03-14,00:00:00"
    assert following(read(text, target="y")) == "2004-03-14,00:00:00"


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


def test_new_input_is_read_like_the_training_data():
    monthly = timed("13/01/2024|13/02/2024|13/03/2024")
    assert following(timed("02/05/2024", monthly)) == "2024-06-02"
    assert following(timed("2024-05-31|2024-06-30", monthly)) == "2024-07-31"
    assert timed("2024-05-13", monthly).starts == [4]
    weekly = timed("2024-01-01|2024-01-08")
    assert following(timed("2024-02-01", weekly)) == "2024-02-08"
    for other in "2024-01-01|2024-01-02", "2024-01-01|2024-01-15|2024-01-29", "1|2":
        with pytest.raises(InputError, match="trained on a step of 1 week"):
            timed(other, weekly)


def test_rounded_fractions_keep_their_step():
    data = timed("|".join(f"{t:.3f}" for t in np.linspace(0, 10, 100)), decimal=".")
    assert data.lengths == [100] and data.calendar.step == pytest.approx(10 / 99)


@quick
@given(
    st.sampled_from(["15min", "h", "D", "B", "W", "MS", "ME", "BME", "QS", "QE", "YE"]),
    st.sampled_from([None, "Europe/Berlin"]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_shuffled_rows_with_holes_give_the_same_series(frequency, zone, as_text, seed):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("2000-01-01") + pd.Timedelta(days=random.integers(3000))
    stamps = pd.date_range(start, periods=31, freq=frequency, tz=zone)
    values = random.normal(size=30)
    values[random.integers(1, 29, 3)] = NAN
    frame = pd.DataFrame({"t": stamps[:30].astype(str) if as_text else stamps[:30], "y": values})
    data = read(frame.dropna().sample(frac=1, random_state=random))
    assert_array_equal(data.values[:, 0], values)
    assert data.calendar.stamps(data.starts + 30) == stamps[30:].tz_localize(None)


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


@settings(quick, max_examples=150)
@given(
    st.sampled_from(["%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y%m%d", "%d%m%Y", "%m%d%Y", "%d.%m.%Y"]),
    st.sampled_from(["D", "B", "W", "MS", "ME"]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_a_spelling_of_dates_is_read_rightly_or_asked_about(spelling, frequency, shuffled, seed):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("1960-01-01") + pd.Timedelta(days=random.integers(24_000))
    stamps = pd.date_range(start, periods=random.integers(40, 200), freq=frequency)
    frame = pd.DataFrame({"t": stamps.strftime(spelling), "y": 1.0})
    try:
        data = read(frame.sample(frac=1, random_state=random) if shuffled else frame, target="y", time="t")
    except InputError as error:
        assert "may have the" in str(error)
    else:
        assert_array_equal(data.calendar.stamps(data.starts + np.arange(data.lengths[0])), stamps)


def test_a_mistyped_day_does_not_turn_the_days_into_years():
    with pytest.raises(InputError, match=r"line 5.*not a date"):
        timed("30/01/24|31/01/24|01/02/24|31/02/24|03/02/24")


def stamped(stamps, **columns):
    return pd.DataFrame({"t": stamps, "y": np.arange(len(stamps)), **columns})


def test_hours_and_days_that_never_occur_are_skipped():
    hours = pd.date_range("2024-05-06", "2024-06-01 23:00", freq="h")
    frame = stamped(hours[(hours.hour >= 9) & (hours.hour < 17) & (hours.day_of_week < 6)])
    data = read(frame)
    assert (following(data), data.calendar.season) == ("2024-06-03 09:00:00", 8)
    assert_array_equal(data.values[:, 0], frame.y)
    assert following(read(frame[-3:], data)) == "2024-06-03 09:00:00"
    assert following(read(frame, skip_closed=False)) == "2024-06-01 17:00:00"


@quick
@given(st.integers(0, 2**32))
def test_chance_gaps_close_nothing(seed):
    days = pd.date_range("2024-01-01", periods=42)
    assert not read(stamped(days[np.random.default_rng(seed).random(42) < 0.7])).calendar.open


@quick
@given(st.sampled_from(["10s", "10min", "h", "D"]), st.floats(1e-6, 0.05), st.integers(0, 2**32))
def test_jitter_is_rounded_away(step, share, seed):
    exact = pd.date_range("2024-01-01", periods=201, freq=step)
    jitter = np.random.default_rng(seed).uniform(-share, share, 200) * (exact[1] - exact[0])
    data = read(stamped(exact[:200] + pd.to_timedelta(jitter)).astype({"t": "M8[us]"}))
    assert_array_equal(data.values[:, 0], np.arange(200))
    assert pd.Timestamp(following(data)) == exact[200]


def test_twice_a_month():
    assert following(timed("2024-01-15|2024-02-01|2024-02-15|2024-03-01")) == "2024-03-15"
    assert following(timed("2024-01-15|2024-01-31|2024-02-15|2024-02-29|2024-03-15")) == "2024-03-31"


def test_weekly_series_keep_their_own_weekdays():
    stamps = [
        *pd.date_range("2024-01-01", periods=6, freq="7D"),
        *pd.date_range("2024-01-05", periods=5, freq="7D"),
    ]
    data = read(stamped(stamps, s=[*"bbbbbbaaaaa"]), id="s")
    assert (following(data), data.lengths.tolist()) == ("a,2024-02-09", [5, 6])
    assert following(timed("2024-01-01|2024-01-08|2024-01-16|2024-01-22|2024-01-29")) == "2024-02-05"


@pytest.mark.parametrize("zone", ["Europe/Madrid", "America/Chicago"])
@pytest.mark.parametrize("direction", [1, -1])
def test_local_times_run_on_through_summer_time(zone, direction):
    hours = pd.date_range("2022-09-01", "2023-12-01", freq="h", tz=zone).tz_localize(None)
    data = read(stamped(hours)[::direction])
    assert_array_equal(data.values[:, 0], np.arange(len(hours)))
    assert following(data) == "2023-12-01 01:00:00"


def test_ids_of_several_columns_and_spellings(caplog):
    text = "s,k,t,y\nCafé,1,1,1\nCafé,1,2,2\nCAFE\u0301,1,3,3\nx,2,1,4\nX,2,1,5\n"
    data = read(text, target="y", time="t", id=["s", "k"])
    assert (data.ids, following(data)) == (["Café / 1", "X / 2", "x / 2"], "Café,1,4")
    assert "differ only in spelling" in caplog.text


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


def test_two_stamps_a_fortnight_apart_are_not_half_months():
    assert following(timed("2021-01-06|2021-01-20")) == "2021-02-03"


def test_a_model_of_business_days_keeps_them_at_another_hour_and_refuses_weekends():
    trained = timed("|".join(pd.bdate_range("2024-01-01", periods=15).astype(str)))
    assert following(timed("2024-03-01 16:00", trained)) == "2024-03-04 16:00:00"
    assert following(timed("2024-02-29 16:00|2024-03-01 16:00", trained)) == "2024-03-04 16:00:00"
    assert following(timed("2024-02-28 23:59|2024-03-01 00:01", trained)) == "2024-03-04"
    with pytest.raises(InputError, match="Saturday 2024-03-02"):
        timed("2024-03-01|2024-03-02|2024-03-03", trained)


def test_a_week_beside_its_day_is_not_a_month():
    assert following(read("year,week,day,y\n2024,2,1,5\n2024,2,2,6\n")) == "2024-01-10"


def test_years_that_only_count_leave_the_rows_in_file_order():
    assert following(read("year,month,y\n1,1,5\n1,2,6\n", target="y")) == "2"


def test_a_year_beside_date_cells_is_refused():
    frame = pd.DataFrame({"a": [2020, 2020], "b": pd.date_range("2020", periods=2), "y": [1, 2]})
    with pytest.raises(InputError, match="row 1"):
        read(frame, target="y", time=["a", "b"])


@pytest.mark.parametrize("step", ["D", "W"])
def test_days_with_no_year_are_not_months(step):
    days = pd.date_range("2023-01-01", "2023-03-30", freq=step).strftime("%b %d")
    with pytest.raises(InputError, match=r"row 1.*no year.*data\.time"):
        read(stamped(days), target="y")


def test_months_with_short_years_are_months():
    assert (
        following(read(stamped(pd.date_range("2001", "2031", freq="MS").strftime("%b %y")))) == "2031-02-01"
    )
    assert following(timed("Dec-22|Dec-23", date_format="%b-%y")) == "2024-12-01"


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


@pytest.mark.parametrize(
    "titles", ["2001,2002,Total", "2024-01,2024-02,Sum", "V1,V2,Total", "2001,2002,Change"]
)
def test_a_column_of_totals_is_no_step(titles):
    assert_array_equal(read(f"id,{titles}\na,1,2,3\n").values[:, 0], [1, 2])


@pytest.mark.parametrize(("last", "ids"), [("3,4", 3), ("30,40", 3), ("6,8", 2)])
def test_a_row_called_total_is_a_series_unless_it_adds_up(last, ids):
    assert len(read(f"firm,2001,2002\nShell,1,2\nBP,5,6\nTotal,{last}\n").ids) == ids


@pytest.mark.parametrize("start", ["2024-03-18", "2024-10-14"])
def test_shop_hours_keep_to_the_wall_clock(start):
    hours = pd.date_range(start, periods=24 * 28, freq="h", tz="Europe/Berlin")
    frame = stamped(hours[(hours.hour >= 9) & (hours.hour < 17)].astype(str))
    data = read(frame)
    assert_array_equal(data.values[:, 0], frame.y)
    assert data.calendar.season == 8


def test_a_date_takes_its_hour_only_if_it_repeats():
    assert following(read("date,hour,y\n2024-01-01,22,1\n2024-01-01,23,2\n")) == "2024-01-02,00:00:00"
    assert following(read("date,hour,y\n2024-01-01,7,1\n2024-01-02,9,2\n", target="y")) == "2024-01-03"


@pytest.mark.parametrize(
    ("name", "expected"), [("week", "2023-01-23"), ("quarter", "2023-10-01"), ("month", "2023-04-01")]
)
def test_a_name_tells_what_a_code_counts(name, expected):
    data = read(f"{name},y\n202301,1\n202302,2\n202303,3\n")
    assert following(data) == following(read(f"{name},y\n202303,3\n", data)) == expected
