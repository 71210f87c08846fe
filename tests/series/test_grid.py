"""The step between rows: gaps, closed hours, jitter and summer time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from seqrl_cli.contract import InputError
from tests.series.conftest import NAN, following, quick, read, stamped, timed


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


def test_two_stamps_a_fortnight_apart_are_not_half_months():
    assert following(timed("2021-01-06|2021-01-20")) == "2021-02-03"


def test_a_model_of_business_days_keeps_them_at_another_hour_and_refuses_weekends():
    trained = timed("|".join(pd.bdate_range("2024-01-01", periods=15).astype(str)))
    assert following(timed("2024-03-01 16:00", trained)) == "2024-03-04 16:00:00"
    assert following(timed("2024-02-29 16:00|2024-03-01 16:00", trained)) == "2024-03-04 16:00:00"
    assert following(timed("2024-02-28 23:59|2024-03-01 00:01", trained)) == "2024-03-04"
    with pytest.raises(InputError, match="Saturday 2024-03-02"):
        timed("2024-03-01|2024-03-02|2024-03-03", trained)


@pytest.mark.parametrize("start", ["2024-03-18", "2024-10-14"])
def test_shop_hours_keep_to_the_wall_clock(start):
    hours = pd.date_range(start, periods=24 * 28, freq="h", tz="Europe/Berlin")
    frame = stamped(hours[(hours.hour >= 9) & (hours.hour < 17)].astype(str))
    data = read(frame)
    assert_array_equal(data.values[:, 0], frame.y)
    assert data.calendar.season == 8
