"""Whole jobs through the Python package, each judged by an answer that is known another way."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from scipy.linalg import LinAlgWarning

sluice = pytest.importorskip("sluice", reason="this build has no Python module")


def differences(n):
    return sp.diags([1.0, -1.0], [0, 1], shape=(n - 1, n))


def gradient(side, dimensions):
    """From the nodes of a grid to its edges."""
    blocks = [
        sp.kron(sp.kron(sp.identity(side**axis), differences(side)), sp.identity(side ** (dimensions - 1 - axis)))
        for axis in range(dimensions)
    ]
    return sp.csr_array(sp.vstack(blocks))


def neumann(side):
    g = gradient(side, 2)
    return g.T @ sp.diags(np.random.default_rng(0).uniform(1, 2, g.shape[0])) @ g


@pytest.mark.parametrize("distance", [1e-7, 1e-8, 1e-10, 1e-12])
def test_eigenvalues_with_a_shift_beside_a_double_one(distance):
    side = 60
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    a = sp.kronsum(line, line, format="csc")
    waves = 2 - 2 * np.cos(np.arange(1, side + 1) * np.pi / (side + 1))
    exact = np.add.outer(waves, waves)
    for pair in [(2, 7), (4, 11), (9, 16), (20, 31)]:
        shift = exact[pair] * (1 + distance)
        lu = sluice.splu(a - shift * sp.identity(side**2))
        inverse = scipy.sparse.linalg.LinearOperator(a.shape, lu.solve, dtype=float)
        start = np.random.default_rng(0).standard_normal(side**2)
        found, _ = scipy.sparse.linalg.eigsh(a, 6, sigma=shift, v0=start, OPinv=inverse)
        assert max(abs(exact / value - 1).min() for value in found) < 1e-6


@pytest.mark.parametrize("index", [20, 40])
def test_a_shift_beside_modes_that_vanish_on_whole_planes(index):
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (7, 7))
    a = sp.kronsum(sp.kronsum(line, line), line).tocsc()
    exact = np.linalg.eigvalsh(a.toarray())
    shift = exact[index] * (1 + 1e-10)
    lu = sluice.splu(a - shift * sp.identity(343))
    inverse = scipy.sparse.linalg.LinearOperator(a.shape, lu.solve, dtype=float)
    start = np.random.default_rng(0).standard_normal(343)
    found, _ = scipy.sparse.linalg.eigsh(a, 6, sigma=shift, v0=start, OPinv=inverse)
    assert max(abs(exact / value - 1).min() for value in found) < 1e-6


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("seed", range(3))
def test_an_interior_point_method_reaches_a_degenerate_optimum(seed):
    a = gradient(9, 3).T.tocsr()[1:]
    random = np.random.default_rng(seed)
    n = a.shape[1]
    optimum = random.random(n) * (random.random(n) < 0.3)
    costs = a.T @ random.standard_normal(a.shape[0]) + random.random(n) * (optimum == 0)
    x, slack, prices = np.ones(n), np.ones(n), np.zeros(a.shape[0])
    for _ in range(80):
        gap = x @ slack / n
        if gap < 1e-13:
            break
        lu = sluice.splu(sp.bmat([[sp.diags(-slack / x), a.T], [a, None]]))
        step = lu.solve(np.r_[costs - a.T @ prices - 0.1 * gap / x, a @ (optimum - x)])
        dx, dslack = step[:n], 0.1 * gap / x - slack - slack / x * step[:n]
        length = 1 / max(1, 1.005 * np.max(-np.r_[dx / x, dslack / slack]))
        x, slack, prices = x + length * dx, slack + length * dslack, prices + length * step[n:]
    assert costs @ x == pytest.approx(costs @ optimum, rel=1e-9)


def test_a_problem_without_a_solution_warns_where_it_was_called():
    a = neumann(30)
    b = np.eye(1, a.shape[0]).ravel()
    for solve in (sluice.splu(a).solve, lambda rhs: sluice.spsolve(a, rhs)):
        with pytest.warns(LinAlgWarning, match="singular to working precision") as caught:
            solve(b)
        assert [each.filename for each in caught] == [__file__]


def test_a_consistent_problem_and_a_penalty_give_no_warning():
    a = neumann(30)
    x = np.sin(np.arange(a.shape[0]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.ptp(sluice.spsolve(a, a @ x) - x) < 1e-10
        lu = sluice.splu(sp.diags([1e30, 1.0]))
        assert lu.solve([1e30, 2]) == pytest.approx([1, 2], rel=1e-15)
    assert lu.condition_estimate() == pytest.approx(1e30)
    assert lu.solution_condition([1e30, 2], [1, 2]) == pytest.approx(2)
    assert lu.forward_error_bound([1e30, 2], [1, 2]) < 1e-15


@pytest.mark.parametrize("unit", [1, 1 + 2j])
def test_an_accuracy_error_carries_the_best_solution(unit):
    a = neumann(8) + sp.identity(64)
    x = unit * np.random.default_rng(1).standard_normal((64, 3))
    with pytest.raises(sluice.AccuracyError) as caught:
        sluice.spsolve(a, a @ x, tolerance=1e-30)
    error = pickle.loads(pickle.dumps(caught.value))
    np.testing.assert_allclose(error.x, x, atol=1e-13)
    assert 0 < error.normwise_error <= error.componentwise_error < 1e-14
