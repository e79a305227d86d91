"""Cholesky, LDL' and the inertia from Python."""

import numpy as np
import pytest
import scipy.sparse as sp
import sluice
from scipy.linalg import LinAlgWarning


def saddle_point(seed, dtype):
    random = np.random.default_rng(seed)
    unit = 1j if np.dtype(dtype).kind == "c" else 1
    h = sp.random(200, 200, 0.05, random_state=random) * unit + sp.diags(random.normal(size=200))
    b = sp.random(80, 200, 0.05, random_state=random) + sp.eye(80, 200)
    return sp.bmat([[h + h.conj().T, b.T], [b, None]], format="csc").astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_inertia_is_that_of_the_eigenvalues(dtype):
    a = saddle_point(1, dtype)
    eigenvalues = np.linalg.eigvalsh(a.toarray())
    for lu in (sluice.splu(a), sluice.splu(sp.triu(a), form="ldl", symmetry="hermitian")):
        assert lu.form == "ldl"
        assert lu.inertia() == (sum(eigenvalues > 0), sum(eigenvalues < 0), 0)
        assert np.allclose(lu.solve(a @ np.ones(280)), 1)
    assert sluice.splu(a, form="lu").inertia().negative == sum(eigenvalues < 0)


@pytest.mark.parametrize("scale", [1e16, 1e60])
def test_huge_constraints_do_not_make_an_unsymmetric_matrix_pass_for_symmetric(scale):
    random = np.random.default_rng(3)
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(30, 30))
    grid = sp.kronsum(line, line, format="csr")
    constraints = scale * sp.csr_matrix((random.random(900) + 0.5, (np.arange(900) % 3, np.arange(900))))

    def with_noise(size):
        block = grid.copy()
        block.data *= 1 + size * random.random(grid.nnz)
        return sp.bmat([[block, constraints.T], [constraints, None]], format="csr")

    x = np.append(random.random(900), np.ones(3) / scale)
    unsymmetric = with_noise(0.3)
    refactored = sluice.splu(with_noise(1e-15))
    assert refactored.form == "ldl"
    refactored.refactor(unsymmetric)
    for lu in (sluice.splu(unsymmetric), refactored):
        assert np.allclose(lu.apply(unsymmetric @ x), x, rtol=0, atol=1e-8)
        assert lu.form == "lu"


def test_unsymmetric_values_fall_back_to_lu_unless_a_form_was_named():
    a = saddle_point(2, np.float64)
    changed = a.copy()
    changed.data *= np.linspace(1, 2, a.nnz)
    lu = sluice.splu(a)
    lu.refactor(changed)
    assert lu.form == "lu"
    assert np.allclose(lu.solve(changed @ np.ones(280)), 1)
    with pytest.raises(ValueError, match="needs a symmetric matrix"):
        sluice.splu(a, form="ldl").refactor(changed)
    with pytest.raises(sluice.IndefiniteError, match="column"):
        sluice.splu(a, form="cholesky")


def test_a_singular_matrix_has_an_inertia_and_no_solves():
    with pytest.warns(LinAlgWarning, match="singular"):
        lu = sluice.splu(sp.diags([2.0, 0.0, -1.0]), form="ldl")
    assert lu.inertia() == (1, 1, 1)
    with pytest.raises(sluice.SingularError):
        lu.solve(np.ones(3))
    lu.refactor(sp.diags([2.0, 4.0, -1.0]))
    assert list(lu.solve(np.ones(3))) == [0.5, 0.25, -1]
