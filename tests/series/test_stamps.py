"""How dates and times may be written."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from seqrl_cli.contract import InputError
from tests.series.conftest import following, quick, read, stamped, timed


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
    ("name", "expected"), [("week", "2023-01-23"), ("quarter", "2023-10-01"), ("month", "2023-04-01")]
)
def test_a_name_tells_what_a_code_counts(name, expected):
    data = read(f"{name},y\n202301,1\n202302,2\n202303,3\n")
    assert following(data) == following(read(f"{name},y\n202303,3\n", data)) == expected
