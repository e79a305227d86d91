"""The Schur complement, against dense algebra."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import refusal, write
from program import sluice as program
from specimens import SPECIMENS, distance, enclosed_flow, grid, shaken, specimen

sluice = pytest.importorskip("sluice", reason="this build has no Python module")


def dense_schur(a, keep):
    a, inside = a.toarray(), np.setdiff1d(np.arange(a.shape[0]), keep)
    return a[np.ix_(keep, keep)] - a[np.ix_(keep, inside)] @ np.linalg.solve(
        a[np.ix_(inside, inside)], a[np.ix_(inside, keep)]
    )


@pytest.mark.parametrize("name", SPECIMENS)
def test_condensing_and_expanding_solve_the_whole_system(name):
    interior, settings = specimen(name)
    n = interior.shape[0]
    border = sp.random(n, 20, 0.02, random_state=0)
    order = np.random.default_rng(0).permutation(n + 20)
    a = sp.csr_array(sp.bmat([[interior, border], [border.T, -7 * sp.identity(20)]]))[order][:, order]
    keep = np.argsort(order)[n:]
    schur = sluice.schur(a, keep, **settings)
    assert distance(schur.matrix, dense_schur(a, keep)) < 1e-9
    b = np.random.default_rng(1).normal(size=(n + 20, 2)) * (1 + 2j)
    x = schur.expand(b, np.linalg.solve(schur.matrix, schur.condense(b)))
    assert distance(x, np.linalg.solve(a.toarray(), b)) < 1e-7


def test_the_whole_matrix_may_be_singular_and_change_its_symmetry():
    a, keep = grid(6, 3, floating=True), np.arange(216) < 36
    schur = sluice.schur(a, keep)
    assert abs(schur.matrix.sum(1)).max() < 1e-13
    for later in (-a, shaken(a), 1e-200 * a, sp.tril(a)):
        schur.refactor(later)
        assert distance(schur.matrix, dense_schur(later, np.arange(36))) < 1e-12


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_single_precision_and_one_triangle(dtype):
    a = -grid(7, 3)
    found = sluice.schur(sp.tril(a).astype(dtype), range(49), symmetry="hermitian", form="cholesky").matrix
    assert found.dtype == dtype
    assert distance(found, dense_schur(a, np.arange(49))) < 1e-5


def test_all_or_no_unknowns_are_kept():
    a, b = shaken(grid(3)), np.ones(9)
    everything, nothing = sluice.schur(a, range(9)), sluice.schur(a, [])
    assert np.array_equal(everything.matrix, a.toarray())
    assert np.array_equal(everything.condense(b), b)
    assert nothing.matrix.shape == (0, 0)
    assert distance(a @ nothing.expand(b, []), b) < 1e-14


@pytest.mark.parametrize("form", ["auto", "lu"])
@pytest.mark.parametrize("kind", ["exact", "rounded", "empty"])
def test_a_singular_interior_names_a_column(kind, form):
    loose = {"exact": np.ones((2, 2)), "rounded": grid(7, floating=True) / 7, "empty": np.zeros((1, 1))}[kind]
    a = sp.lil_array(sp.block_diag([grid(10), loose]))
    a[0, 100] = a[100, 0] = 1
    with pytest.raises(sluice.SingularError, match=r"the interior is .*singular.*(column|row) 1\d\d"):
        sluice.schur(a, [0, 1], form=form)


def test_kept_pressures_give_the_pressure_schur_complement():
    a = enclosed_flow(8)
    keep = np.arange(a.shape[0] - 64, a.shape[0])
    assert distance(sluice.schur(a, keep).matrix, dense_schur(a, keep)) < 1e-13


def test_bad_arguments_are_named():
    for keep, message in [([1, 1], "kept twice"), ([9], "9 is outside"), ([-1], "-1 is outside"), ([0.5], "whole")]:
        with pytest.raises(ValueError, match=message):
            sluice.schur(grid(3), keep)
    with pytest.raises(ValueError, match="kept_x has the shape"):
        sluice.schur(grid(3), [0]).expand(np.ones(9), np.ones(2))


@pytest.mark.parametrize(
    "listed", ["3\n1\n20\n", "2 0 19\n", "%%MatrixMarket matrix array integer general\n3 1\n3\n1\n20\n"]
)
def test_the_program_writes_it(listed):
    program("generate", "helm3d:4", "-o", "a.mtx")
    program("schur", "a.mtx", "--keep", write("keep", listed), "-o", "s.mtx")
    assert distance(scipy.io.mmread("s.mtx"), dense_schur(scipy.io.mmread("a.mtx"), [2, 0, 19])) < 1e-13


def test_the_program_refuses_bad_lists_and_singular_interiors():
    for listed, message in [("1\n17\n", "entry 2 is 17"), ("4\n2\n4\n", "repeats"), ("1.5\n", "whole"), ("", "keep")]:
        assert message in refusal("schur", "cd2d:4", "--keep", write("keep", listed))
    scipy.io.mmwrite("a.mtx", sp.coo_array(np.diag([1.0, 1.0, 0.0])))
    assert "row 3 is zero" in program("schur", "a.mtx", "--keep", write("keep", "1\n"), status=3).stderr
