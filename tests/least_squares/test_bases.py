import numpy as np
import pytest
from scipy.interpolate import BSpline

from seqrl_cli import InputError
from seqrl_cli.least_squares.bases import Domain, make_basis, term_count
from seqrl_cli.least_squares.settings import Architecture

X = np.random.default_rng(0).uniform([2, -1], [6, 1], (50, 2))
BOX, LINE = (Domain(np.array([2.0, -1]), np.array([6.0, 1])), Domain(np.array([2.0]), np.array([6.0])))
A, B = (X[:, 0] - 4) / 2, X[:, 1]


def basis(domain, **model):
    return make_basis(Architecture(**model), domain)


def test_chebyshev_matches_numpy():
    total, tensor = (basis(BOX, kind="chebyshev", degree=2, product=p) for p in ("total", "tensor"))
    expected = np.polynomial.chebyshev.chebvander2d(A, B, [2, 2])
    assert total.terms("ab") == ["1", "T1(a)", "T1(b)", "T2(a)", "T1(a)*T1(b)", "T2(b)"]
    np.testing.assert_allclose(total(X), expected[:, [0, 3, 1, 6, 4, 2]], atol=1e-14)
    np.testing.assert_allclose(np.sort(tensor(X)), np.sort(expected), atol=1e-14)


@pytest.mark.parametrize("degree", range(5))
def test_splines_match_scipy(degree):
    knots = np.arange(-degree, 10) * 2 / (9 - degree) - 1
    a, b = (BSpline.design_matrix(u, knots, degree).toarray() for u in (A, B))
    ours = basis(BOX, kind="spline", size=9, degree=degree)(X).toarray()
    np.testing.assert_allclose(ours, (a[:, :, None] * b[:, None]).reshape(50, -1), atol=1e-14)


def test_fourier_and_gaussians_match_their_formulae():
    t, waves = X[:, 0] - 2, basis(LINE, kind="fourier", degree=2, period=2 * np.pi)
    assert waves.terms("x")[3] == "cos(2*(x-2))"
    expected = [t * 0 + 1, np.cos(t), np.sin(t), np.cos(2 * t), np.sin(2 * t)]
    np.testing.assert_allclose(waves(X[:, :1]).T, expected, atol=1e-14)
    bumps = basis(BOX, kind="rbf", size=3)
    column = bumps.terms("ab").index("rbf(a=6)*rbf(b=0)")
    np.testing.assert_allclose(bumps(X)[:, column], np.exp(-((A - 1) ** 2 + B**2) / 2))


def test_tiles_worked_by_hand():
    """Two tiles of width 2; the second tiling's edges are at 3 and 5."""
    tiles = basis(LINE, kind="tiles", size=2, tilings=2)(np.array([[2.5], [3.5], [4.5], [99]]))
    assert tiles.indices.reshape(4, 2).tolist() == [[0, 3], [0, 4], [1, 4], [1, 5]]


@pytest.mark.parametrize("product", ["total", "tensor"])
@pytest.mark.parametrize(
    "kind", ["polynomial", "chebyshev", "fourier", "rbf", "spline", "tiles", "random-features"]
)
def test_counts_names_and_the_constant_agree(kind, product):
    model = Architecture(kind=kind, degree=3, size=5, product=product)
    built = make_basis(model, BOX)
    assert built(X).shape[1] == built.size == term_count(model, 2) == len(set(built.terms("ab")))
    np.testing.assert_allclose(built(X) @ built.constant, 1)


def test_a_huge_basis_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"1,000,001 terms, .* 8,000.0 GB"):
        basis(BOX, kind="rbf", size=1000)
