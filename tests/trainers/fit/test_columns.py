"""Columns and rows that are easily taken for something else."""

import numpy as np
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
