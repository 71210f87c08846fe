"""Columns and rows that are easily taken for something else."""

import numpy as np
import pandas as pd
import pytest

from seqrl_cli.contract import InputError


@pytest.mark.parametrize("rows", [8, 150])
@pytest.mark.parametrize("pattern", ["{}.4 kg", "4:{:02}", "{}/100", "CHF {}.50"])
@pytest.mark.parametrize("output", [None, "result"])
def test_an_output_of_numbers_with_text_is_refused_by_name(fit, rows, pattern, output):
    x = np.arange(rows)
    with pytest.raises(InputError, match=r"the output result holds text such as .* plain numbers"):
        fit({"x": x, "result": [pattern.format(each % 60) for each in x]}, data__y=output)


def test_a_few_amounts_are_classes(fit):
    x = np.arange(40)
    run = fit({"x": x, "dose": np.where(x < 20, "10 mg", "20 mg")})
    assert run.predict({"x": [3, 35]}).dose_pred.tolist() == ["10 mg", "20 mg"]


def test_passing_over_the_last_column_is_said(fit):
    x = np.arange(20)
    run = fit({"x": x, "y": 2 * x, "who": [f"p{each}" for each in x]})
    assert "predicting y, since the last column, who," in run.record.warnings[0]
    assert run.predict({"x": [4.5]}).y_pred[0] == pytest.approx(9)


def test_a_time_of_day_is_a_number_of_hours(fit):
    minutes = np.arange(0, 1440, 37)
    times = [f"{each // 60}:{each % 60:02}" for each in minutes]
    run = fit({"time": times, "y": 5 + 2 * minutes / 60})
    predicted = run.predict({"time": ["18:45", "6:30 PM", "01:00:36", "NA"]})
    assert predicted.y_pred.tolist() == pytest.approx([42.5, 42, 7.02, np.nan], nan_ok=True)
    assert run.predict({"time": ["NA"]}).reason[0] == "time is missing"
    with pytest.raises(InputError, match="time has no time of day like"):
        run.predict({"time": ["noon"]})


def test_text_that_seldom_repeats_is_never_silently_an_input(fit):
    x = np.arange(30)
    sizes = [f"{each} cm" for each in x]
    with pytest.raises(InputError, match="the input size holds text such as '0 cm'"):
        fit({"size": sizes, "y": x})
    beside_another = fit({"size": sizes, "x": x, "y": x})
    assert "size holds text such as '0 cm', and is left out" in beside_another.record.warnings[0]
    repeated = fit({"size": sizes[:15] * 2, "y": x}, model__degree=1)
    assert "taken as 15 unrelated categories" in repeated.record.warnings[0]


@pytest.mark.parametrize("holdout", [0, 0.2])
def test_a_weekend_is_found_beside_a_season(fit, holdout):
    dates = pd.date_range("2023-01-02", periods=140)
    truth = 100 + 50 * np.sin(np.arange(140) / 20) + 10 * (dates.day_of_week >= 5)
    noise = np.random.default_rng(0).normal(0, 1, 140)
    run = fit({"date": dates, "y": truth + noise}, data__holdout=holdout)
    assert run.predict({"date": dates[70:77]}).y_pred.tolist() == pytest.approx(truth[70:77], abs=1.5)
    assert run.evaluate().scores == pytest.approx(run.record.scores)
    assert run.figures()


def test_an_hour_is_found_and_a_new_one_gets_a_reason(fit):
    dates = pd.date_range("2023-01-02", periods=60, freq="8h")
    run = fit({"at": dates, "y": 5.0 * (dates.hour == 8)})
    predicted = run.predict({"at": ["2023-02-01 08:00", "2023-02-01 16:00", "2023-02-01 03:00"]})
    assert predicted.y_pred.tolist() == pytest.approx([5, 0, np.nan], abs=1e-3, nan_ok=True)
    assert predicted.reason[2] == "at has a weekday or hour that training never saw"


def test_a_slow_curve_is_not_taken_for_a_cycle(fit):
    y = np.sin(np.arange(60) / 10) + np.random.default_rng(0).normal(0, 0.01, 60)
    run = fit({"at": pd.date_range("2023-01-02", periods=60, freq="h"), "y": y})
    assert run.predict({"at": ["2023-01-02 10:30"]}).y_pred[0] == pytest.approx(np.sin(1.05), abs=0.01)


def test_a_plain_trend_gets_no_weekdays(fit):
    y = 3 + 2 * np.arange(50)
    run = fit({"date": pd.date_range("2023-01-02", periods=50), "y": y})
    assert "y = 3 + 2*[date (days from 2023-01-02)]" in run.record.notes


@pytest.mark.parametrize("named", [{}, {"data__x": "staff", "data__y": "sales"}], ids=str)
def test_a_labelled_last_row_of_sums_is_left_out(fit, named):
    table = pd.DataFrame({"shop": list("abcdef"), "staff": np.arange(1, 7)})
    table["sales"] = 10 + 20 * table.staff
    table.loc[6] = ["All shops", 21, 480]
    run = fit(table, **named)
    assert "line 8: left out 'All shops'" in run.record.warnings[0]
    assert run.predict({"staff": [2.5]}).sales_pred[0] == pytest.approx(60)
    assert run.evaluate().scores == pytest.approx(run.record.scores)


def test_sums_with_no_label_are_kept_with_a_warning(fit):
    x, y = [1, 2, 3, 4, 5, 15], [3, 1, 4, 1, 5, 14]
    run = fit({"x": x, "y": y}, model__degree=1)
    assert "if it is a total, remove it" in run.record.warnings[0]
    assert run.predict({"x": [2]}).y_pred[0] == pytest.approx(np.polyval(np.polyfit(x, y, 1), 2))


def test_a_doubling_series_has_no_total(fit):
    dose = 2.0 ** np.arange(12)
    assert not fit({"tube": list("abcdefghijkl"), "dose": dose, "y": 3 * dose}).record.warnings
