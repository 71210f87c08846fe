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
