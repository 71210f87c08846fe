import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seqrl_cli
from seqrl_cli import InputError
from seqrl_cli.runner.examples import FOLDER

X, Y = np.array([1.0, 2, 4, 5, 7, 9]), np.array([2.5, 3, 7, 7.5, 12, 13])
CONFIG = "trainer: fit\ndata: {path: table.csv}\nmodel: {degree: 1}\n"


@pytest.fixture
def line(here):
    pd.DataFrame({"x": X, "y": Y}).to_csv("table.csv", index=False)
    (here / "line.yaml").write_text(CONFIG)
    return seqrl_cli.train("line.yaml", "run")


def test_a_straight_line_matches_the_textbook(line):
    peer, table = stats.linregress(X, Y), pd.read_csv("run/coefficients.csv", dtype={"term": str})
    assert table[["output", "term"]].to_numpy().tolist() == [["y", "1"], ["y", "x"]]
    np.testing.assert_allclose(table.value, [peer.intercept, peer.slope])
    np.testing.assert_allclose(table.std_error, [peer.intercept_stderr, peer.stderr])
    assert line.record.scores["r2"] == pytest.approx(peer.rvalue**2)
    assert line.record.baselines["constant"]["heldout_rmse"] == pytest.approx(Y.std() * 6 / 5)

    deviation = np.sqrt(((Y - peer.intercept - peer.slope * X) ** 2).sum() / 4)
    margin = stats.t.ppf(0.975, 4) * deviation * np.sqrt(7 / 6 + (3 - X.mean()) ** 2 / (6 * X.var()))
    predicted = line.predict({"x": [3, None]})
    expected = peer.intercept + 3 * peer.slope + np.array([0, -margin, margin])
    np.testing.assert_allclose(predicted[["y_pred", "y_lo", "y_hi"]], [expected, [np.nan] * 3])


def test_an_untidy_table_gives_the_same_fit(line, here):
    rows = [f"{x};{y}".replace(".", ",") for x, y in zip(X, Y, strict=True)]
    (here / "table.csv").write_bytes(
        "\r\n".join(["Mesures été", "", " X ;Y", *rows, "8;NA"]).encode("cp1252")
    )
    untidy = seqrl_cli.train("line.yaml", "untidy", ["data.x=x", "data.y=y"])
    assert untidy.record.scores == line.record.scores
    assert "dropped 1 of 7 rows" in (here / "untidy/log.txt").read_text()


def test_changed_data_is_refused_unless_named_as_new(line, here):
    (here / "table.csv").write_text("x,y\n3,5\n")
    with pytest.raises(InputError, match=r"content of data\.path"):
        seqrl_cli.train("line.yaml", "run")
    with pytest.raises(InputError, match="has changed"):
        line.evaluate()
    error = line.evaluate({"data.path": "table.csv"}).scores["heldout_rmse"]
    assert error == pytest.approx(abs(line.predict([3]).y_pred[0] - 5))


@pytest.mark.parametrize("kind", ["spline", "mlp"])
def test_held_out_rows_never_reach_the_model(here, kind):
    from seqrl_cli.least_squares.linear import Samples
    from seqrl_cli.trainers.fit.splits import split

    x = np.linspace(0, 1, 60)
    held = np.isin(x, split(Samples(x, x), 0.25, 0, "test")[1].x)
    predictions = []
    for factor in (1, 1000):
        pd.DataFrame({"x": x, "y": np.sin(5 * x)}).mul(np.where(held, factor, 1), axis=0).to_csv(
            "t.csv", index=False
        )
        config = {"trainer": "fit", "data": {"path": "t.csv", "holdout": 0.25}, "model": {"kind": kind}}
        predictions.append(seqrl_cli.train(config, f"run{factor}", {"train.steps": 200}).predict(x))
    pd.testing.assert_frame_equal(*predictions, check_exact=True)


@pytest.mark.parametrize(("name", "noise"), [("basis-fit", 0.05), ("perceptron", 0.02)])
def test_the_examples_come_close_to_the_noise(tmp_path, name, noise):
    record = seqrl_cli.train(FOLDER / f"{name}.yaml", tmp_path).record
    assert record.scores["heldout_rmse"] < 1.3 * noise < record.baselines["linear"]["heldout_rmse"] / 3


def test_fit_never_imports_torch(line):
    script = """if True:
        import sys, seqrl_cli
        seqrl_cli.train("line.yaml", None, ["model.kind=mlp", "train.steps=5"])
        sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("key", ["data.holdout=2", "data.seed=1", "data.weight=x"])
def test_keys_that_would_leave_the_scores_stale_are_refused(line, key):
    with pytest.raises(InputError, match="cannot change for the rows"):
        line.evaluate([key])


@pytest.mark.parametrize(("shift", "counts"), [([0, 0, 0, 1, 1, 1], ["3 of the 6 rows"]), (1, [])])
def test_training_rows_among_new_ones_are_noted(line, shift, counts):
    pd.DataFrame({"x": X, "y": Y + shift})[::-1].to_csv("new.csv", index=False)
    found = line.evaluate({"data.path": "new.csv"}).warnings
    assert [text.partition(" were")[0] for text in found if "trained on" in text] == counts


def test_swapped_columns_are_refused(line):
    with pytest.raises(InputError, match="keep that order"):
        pd.DataFrame({"x": X, "z": X % 3, "y": Y}).to_csv("table.csv", index=False)
        run = seqrl_cli.train("line.yaml", "two")
        run.evaluate({"data.x": ["z", "x"]})


@pytest.mark.parametrize(("rows", "score"), [(60, "r2"), (1, "heldout_rmse")])
def test_scores_that_only_rounding_defines_are_undefined(line, rows, score):
    x = np.random.default_rng(0).random(rows)
    pd.DataFrame({"x": x, "y": 4.0}).to_csv("table.csv", index=False)
    config = {"trainer": "fit", "data": {"path": "table.csv"}, "model": {"kind": "spline"}}
    assert np.isnan(seqrl_cli.train(config, "flat").evaluate().scores[score])


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"x": X, "y": Y * 1e-200}, "use smaller units"), ({"x": "a", "y": Y}, "set data.x")],
)
def test_unusable_columns_are_refused_with_a_way_out(line, columns, message):
    pd.DataFrame(columns).to_csv("table.csv", index=False)
    with pytest.raises(InputError, match=message):
        seqrl_cli.train("line.yaml", "other")


def fitted(text, **model):
    Path("table.csv").write_text(text)
    return seqrl_cli.train({"trainer": "fit", "data.path": "table.csv", "model": model})


def test_the_only_member_of_a_category_does_not_hide_the_others_error(here):
    x, flag = np.arange(30.0), np.arange(30) == 7
    y = x**2 + np.random.default_rng(0).normal(size=30)
    both, rest = (
        fitted(pd.DataFrame(columns).to_csv(index=False), kind="polynomial").record
        for columns in ({"x": x, "flag": flag, "y": y + 50 * flag}, {"x": x[~flag], "y": y[~flag]})
    )
    assert both.scores["heldout_rmse"] == pytest.approx(rest.scores["heldout_rmse"])
    assert "alone decide an input's effect (1)" in both.notes[0]


def test_auto_finds_a_fast_wave(here):
    x = np.linspace(0, 60 * np.pi, 1000)
    run = fitted(pd.DataFrame({"x": x, "y": np.sin(x)}).to_csv(index=False), kind="spline")
    assert run.record.scores["heldout_rmse"] < 0.05


def test_copied_rows_are_noted(here):
    run = fitted("x,y\n" + "".join(f"{x},{x * x}\n" for x in range(9)) * 2)
    assert "with its copies" in " ".join(run.record.notes)


def test_titles_as_full_as_the_header_and_a_total_are_no_data(here):
    run = fitted("Rate,100\nRun,four\n\nx,y\n1,3\n2,5\n3,7\nSumme,15\n", degree=1)
    assert run.predict([10]).y_pred[0] == pytest.approx(21)


def test_points_that_may_separate_thousands_are_not_guessed(here):
    with pytest.raises(InputError, match=r"'1\.000' may have"):
        fitted("x\ty\n980\t1\n1.000\t2\n1.020\t3\n")
    run = fitted("x;y\n1.000;1,5\n2.000;2,5\n3.000;3,5\n", degree=1)
    Path("new.csv").write_text("x\n1.500\n")
    with pytest.raises(InputError, match=r"data\.decimal"):
        run.predict(Path("new.csv"))
    assert run.predict(Path("new.csv"), {"data.decimal": ","}).y_pred[0] == pytest.approx(2)


def test_categories_and_dates_are_inputs_and_ids_are_not(here):
    days, kinds = np.arange(30), ["tea", "Tea", "milk"] * 10
    dates = pd.date_range("2024-01-01", periods=30).strftime("%d/%m/%Y")
    y = 2 + 0.5 * days + 3 * (np.array(kinds) == "milk")
    table = {"row_id": days, "who": [f"p{i}" for i in days], "day": dates, "kind": kinds, "y": y}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    run = seqrl_cli.train({"trainer": "fit", "data.path": "t.csv", "model.degree": 1}, "run")
    found = pd.read_csv("run/coefficients.csv").set_index("term").value.to_dict()
    assert found == pytest.approx({"1": 2, "day (days from 2024-01-01)": 0.5, "kind=milk": 3})
    predicted = run.predict({"day": ["02/01/2024"] * 2, "kind": ["MILK", "gin"]}).y_pred
    np.testing.assert_allclose(predicted, [5.5, np.nan])
