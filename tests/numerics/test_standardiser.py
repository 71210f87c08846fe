import numpy as np

from seqrl_cli.numerics.standardiser import new_moments, observe, standardise


def test_running_moments_match_numpy_far_from_zero():
    rows = (np.random.default_rng(0).normal(size=(500, 2)) + np.array([0, 1e5])).astype(np.float32)
    moments = new_moments(2)
    for row in rows:
        observe(moments, row)
    exact = rows.astype(float)
    expected = (exact - exact.mean(0)) / exact.std(0)
    np.testing.assert_allclose(standardise(moments, rows), expected, atol=1e-5)


def test_unused_moments_leave_an_input_alone():
    rows = np.array([[123.0, -0.5]], np.float32)
    assert (standardise(new_moments(2), rows) == rows).all()
