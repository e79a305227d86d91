"""Batches through the Python module, judged by dense algebra."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import sluice
from program import BUILD, ROOT
from scipy.linalg import LinAlgWarning


def family(order, systems, dtype=float, density=None, layout="csr"):
    """A pattern, the values of each system, and the dense matrices."""
    random = np.random.default_rng(order)
    pattern = scipy.sparse.random(order, order, density or 3 / order, random_state=random) + scipy.sparse.eye(order) * 4
    pattern = scipy.sparse.csr_array(pattern)[random.permutation(order)].asformat(layout)
    values = pattern.data * random.uniform(0.8, 1.2, (systems, pattern.nnz))
    if np.dtype(dtype).kind == "c":
        values = values * np.exp(0.2j * random.standard_normal(values.shape))
    values = values.astype(dtype)
    dense = [type(pattern)((each, pattern.indices, pattern.indptr)).toarray() for each in values]
    return pattern, values, np.array(dense, np.promote_types(dtype, float))


def solutions(dense, b):
    return np.linalg.solve(dense, b[..., None])[..., 0]


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_each_system_gets_its_own_solution(dtype, layout):
    pattern, values, dense = family(60, 19, dtype, layout=layout)
    b = np.random.default_rng(0).standard_normal((19, 60)).astype(dtype)
    batch = sluice.splu_batch(pattern, values)
    for trans, matrices in (("N", dense), ("T", dense.swapaxes(1, 2)), ("h", dense.conj().swapaxes(1, 2))):
        x = batch.solve(b, trans)
        assert x.dtype == dtype
        np.testing.assert_allclose(x, solutions(matrices, b), atol=50 * np.finfo(dtype).eps)
    assert batch.alone == [] and batch.failures == {} and 0 < batch.errors.max() < 40 * np.finfo(dtype).eps
    batch.refactor(np.asfortranarray(2 * values[:3]))
    np.testing.assert_allclose(
        batch.solve(1j * b[:3]), 0.5j * solutions(dense[:3], b[:3]), atol=50 * np.finfo(dtype).eps
    )


def test_factors_too_dense_for_lockstep_are_made_one_by_one():
    pattern, values, dense = family(400, 3, density=0.5)
    batch = sluice.splu_batch((pattern.indptr, pattern.indices), values)
    batch.refactor(-values)
    np.testing.assert_allclose(batch.solve(np.ones((3, 400))), solutions(-dense, np.ones((3, 400))), atol=1e-9)
    assert batch.alone == [0, 1, 2]


def test_a_singular_system_is_named_and_the_rest_are_solved():
    pattern, values, dense = family(30, 12)
    values[7, : pattern.indptr[1]] = 0
    with pytest.warns(LinAlgWarning, match="1 of 12 systems have no factors .system 7: .*singular") as caught:
        batch = sluice.splu_batch(pattern, values)
    with pytest.warns(LinAlgWarning, match="system 7") as later:
        x = batch.solve(np.ones((12, 30)))
    assert caught[0].filename == later[0].filename == __file__
    assert list(batch.failures) == [7] and np.isnan(x[7]).all()
    others = np.arange(12) != 7
    np.testing.assert_allclose(x[others], solutions(dense[others], np.ones((11, 30))), atol=1e-14)


def test_a_pattern_without_any_regular_system():
    with pytest.warns(LinAlgWarning, match="20 of 20 systems"):
        batch = sluice.splu_batch(([0, 1, 2], [0, 0]), np.ones((20, 2)))
        assert np.isnan(batch.solve(np.ones((20, 2)))).all()


def test_no_systems():
    assert sluice.splu_batch(scipy.sparse.eye(3, format="csr"), np.ones((0, 3))).solve(np.ones((0, 3))).shape == (0, 3)


def test_mistakes_are_named():
    pattern, values, _ = family(10, 2)
    with pytest.raises(TypeError, match="CSR or CSC"):
        sluice.splu_batch(pattern.tocoo(), values)
    with pytest.raises(ValueError, match=rf"need \(systems, {pattern.nnz}\)"):
        sluice.splu_batch(pattern, values.T)
    with pytest.raises(ValueError, match=r"needs \(2, 10\)"):
        sluice.splu_batch(pattern, values).solve(np.ones((10, 2)))
    with pytest.raises(ValueError, match="only LU factors in full precision"):
        sluice.splu_batch(pattern, values, precision="mixed")
    with pytest.raises(ValueError, match="the permutation has 2 numbers"):
        sluice.splu_batch(pattern, values, permutation=[0, 1])


def test_the_example():
    subprocess.run(
        [sys.executable, ROOT / "examples/contingencies.py"], env={"PYTHONPATH": str(BUILD / "python")}, check=True
    )


def test_a_failure_in_the_real_part_of_b_stays_on_record():
    batch = sluice.splu_batch(scipy.sparse.csr_array(np.ones((2, 2))), [[1.0, 0, 0, 1], [2, 0, 0, 2]])
    with pytest.warns(LinAlgWarning, match="1 of 2 systems are not solved"):
        x = batch.solve([[1j, 2], [np.nan, 1]])
    assert list(batch.failures) == [1] and list(x[0]) == [1j, 2]
