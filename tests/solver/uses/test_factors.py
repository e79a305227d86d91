"""Applying and reading factors, sparse right-hand sides and the selected inverse, against dense algebra."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from program import BUILD, ROOT
from specimens import SPECIMENS, backward_error, distance, grid, operated, shaken, specimen

sluice = pytest.importorskip("sluice", reason="this build has no Python module")
every_specimen = pytest.mark.parametrize("name", SPECIMENS)


@every_specimen
def test_apply_is_one_linear_operator(name):
    a, settings = specimen(name)
    lu = sluice.splu(a, **settings)
    b = np.random.default_rng(0).normal(size=(a.shape[0], 35)) * (1 + 2j)
    for trans in "NTH":
        x = lu.apply(b, trans.lower())
        assert distance(x, np.linalg.solve(operated(a, trans).toarray(), b)) < (1e-4 if name == "mixed" else 1e-9)
        assert np.array_equal(lu.apply(2 * b, trans), 2 * x)


def test_older_factors_in_single_precision_precondition_gmres():
    a = shaken(grid(9, 3))
    lu = sluice.splu(a, precision="mixed")
    later, b, steps = a + 0.01 * sp.identity(729), np.ones(729), []
    preconditioner = scipy.sparse.linalg.LinearOperator(a.shape, lu.apply)
    x, _ = scipy.sparse.linalg.gmres(later, b, M=preconditioner, callback=steps.append, callback_type="pr_norm")
    assert len(steps) < 8
    assert distance(later @ x, b) < 1e-4


def test_a_single_solve_has_its_own_tolerance_and_limit():
    a, b = grid(9, 3), np.ones(729)
    lu = sluice.splu(a, precision="mixed")
    assert 1e-12 < backward_error(a, lu.solve(b, tolerance=1e-4), b) < 1e-4
    assert lu.statistics["refinement_steps"] == 0
    with pytest.raises(sluice.AccuracyError, match="limit on the steps is 0") as caught:
        lu.solve(b, most_steps=0)
    assert np.array_equal(caught.value.x, lu.apply(b))
    assert backward_error(a, lu.solve(b, most_steps=1, tolerance=1e-9), b) < 1e-9
    assert lu.statistics["refinement_steps"] == 1
    assert backward_error(a, lu.solve(b), b) < 1e-14
    for wrong in ({"tolerance": 0}, {"most_steps": -1}):
        with pytest.raises(ValueError, match=r"tolerance must|cannot be negative"):
            lu.solve(b, **wrong)


@every_specimen
def test_the_factors_have_scipys_meaning(name):
    a, settings = specimen(name)
    lu = sluice.splu(a, **settings)
    n = a.shape[0]
    rows = sp.csc_array((np.ones(n), (lu.perm_r, np.arange(n))))
    cols = sp.csc_array((np.ones(n), (np.arange(n), lu.perm_c)))
    assert (abs(rows @ a @ cols - lu.L @ lu.U).toarray() <= 1e-13 * (abs(lu.L) @ abs(lu.U)).toarray()).all()
    assert sp.triu(lu.L, 1).nnz == sp.tril(lu.U, -1).nnz == 0
    assert (lu.L.diagonal() == 1).all()
    assert lu.L.has_canonical_format and lu.U.has_canonical_format
    before = lu.U.diagonal()
    lu.refactor(2 * a)
    assert abs(lu.U.diagonal()).min() != abs(before).min()


@pytest.mark.parametrize("name", ["cholesky", "hermitian", "mixed", "chain"])
def test_choleskys_factor_and_its_half_solves(name):
    a, settings = (grid(50, 1) * 1e5, {}) if name == "chain" else specimen(name)
    lu = sluice.splu(a, **settings)
    lower, perm = lu.cholesky()
    order = np.argsort(perm)
    assert distance(lower.toarray(), np.linalg.cholesky(a.toarray()[order][:, order])) < 1e-13
    b = np.random.default_rng(0).normal(size=(a.shape[0], 3)) * (1 + 2j)
    for trans in "NTH":
        assert distance(operated(lower[perm], trans) @ lu.solve_half(b, trans), b) < 1e-12


def test_choleskys_factor_needs_a_positive_definite_matrix():
    for a in (-grid(6, 3), grid(6, 3) - 3.1 * sp.identity(216)):
        with pytest.raises(sluice.IndefiniteError):
            sluice.splu(a).cholesky()
    with pytest.raises(ValueError, match="Cholesky"):
        sluice.splu(shaken(grid(6))).solve_half(np.ones(36))


@every_specimen
def test_the_selected_inverse(name):
    a, settings = specimen(name)
    z = sluice.splu(a, **settings).selected_inverse().tocoo()
    assert sorted(zip(z.row, z.col, strict=True)) == sorted(
        zip(*(abs(a.T) + sp.identity(a.shape[0])).nonzero(), strict=True)
    )
    assert distance(z.data, np.linalg.inv(a.toarray())[z.row, z.col]) < 1e-9


@pytest.mark.parametrize("kind", ["general", "symmetric", "hermitian"])
def test_the_selected_inverse_of_a_front_of_several_panels(kind):
    random = np.random.default_rng(0)
    a = random.normal(size=(310, 310)) + 1j * random.normal(size=(310, 310))
    a = {"general": a, "symmetric": a + a.T, "hermitian": a + a.conj().T}[kind] * (1 - np.eye(310))
    lu = sluice.splu(a, pivot_threshold=0.1)  # The errors grow with the squares of the multipliers.
    assert distance(lu.selected_inverse().toarray(), np.linalg.inv(a)) < 1e-9


@every_specimen
def test_sparse_right_hand_sides_and_chosen_rows(name):
    a, settings = specimen(name)
    lu = sluice.splu(a, **settings)
    b = sp.csc_array(sp.random(a.shape[0], 70, 0.005, random_state=0)) * (1 + 2j)
    rows = [150, 3, 77, 3, 199]
    for trans in "NTH":
        expected = np.linalg.solve(operated(a, trans).toarray(), b.toarray())
        assert distance(lu.solve(b, trans, rows=rows), expected[rows]) < 1e-9
    assert distance(lu.solve(b, "H").toarray(), expected) < 1e-9
    assert distance(lu.solve(b.toarray().sum(1), "H", rows=rows), expected.sum(1)[rows]) < 1e-9


def test_more_rows_than_columns_and_than_one_group():
    a = shaken(grid(40))
    b, rows = sp.identity(1600, format="csc")[:, 5::25], np.arange(0, 1600, 15)
    assert distance(sluice.splu(a).solve(b, rows=rows), scipy.sparse.linalg.spsolve(a, b.toarray())[rows]) < 1e-11


def test_chosen_rows_are_as_accurate_from_factors_that_need_refinement():
    a, b = shaken(grid(9, 3)), sp.identity(729, format="csc")[:, ::3]
    lu = sluice.splu(a, precision="mixed")
    assert distance(lu.solve(b, rows=[5, 300]), np.linalg.inv(a.toarray())[[5, 300], ::3]) < 1e-13
    assert (lu.statistics["mixed_precision"], lu.statistics["refinement_steps"]) == (1, 0)


def test_bad_sparse_right_hand_sides_are_named():
    lu = sluice.splu(grid(10))
    b = sp.lil_array((100, 50))
    with pytest.raises(ValueError, match="the wanted row 100 is outside"):
        lu.solve(b, rows=[100])
    with pytest.raises(ValueError, match=r"has the shape \(50, 100\)"):
        lu.solve(b.T)
    b[7, 40] = np.nan
    for rows in (None, [1]):
        with pytest.raises(ValueError, match="side 40 is not finite in row 7"):
            lu.solve(b, rows=rows)


def test_a_sparse_solution_is_never_dense_as_a_whole():
    a = 2 * sp.identity(2000, format="csc")
    tracemalloc.start()
    x = sluice.spsolve(a, a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (x != sp.identity(2000)).nnz == 0
    assert peak < 8 * 2000**2 / 4


def test_a_part_of_the_pattern_keeps_the_analysis():
    a, b = shaken(grid(8, 3)), np.ones(512)
    lu = sluice.splu(a)
    part = sp.csc_array(a - sp.triu(a, 9))
    for matrix, entries in [(part, a.nnz), (2 * part, a.nnz), (a, a.nnz), (a + sp.eye(512, k=300), a.nnz + 212)]:
        lu.refactor(matrix)
        assert lu.statistics["entries"] == entries
        assert backward_error(matrix, lu.solve(b), b) < 1e-14


def test_factorized():
    a, b = shaken(grid(5)), np.ones(25)
    assert distance(sluice.factorized(a)(b), scipy.sparse.linalg.factorized(a.tocsc())(b)) < 1e-13


@pytest.mark.parametrize("example", ["substructuring", "floating_body", "variances"])
def test_the_examples_pass_their_own_checks(example):
    command = [sys.executable, ROOT / "examples" / f"{example}.py"]
    subprocess.run(command, env={"PYTHONPATH": str(BUILD / "python")}, check=True, stdout=subprocess.DEVNULL)


def test_the_selected_inverse_of_an_indefinite_matrix_in_single_precision():
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (40, 40))
    a = (sp.kronsum(line, line) - 2.3 * sp.identity(1600)).astype("f").tocsc()
    exact = np.linalg.inv(a.toarray().astype(float))
    np.testing.assert_allclose(sluice.splu(a).selected_inverse().diagonal(), exact.diagonal(), atol=1e-3)
