"""CuPy's arrays and sparse matrices."""

import numpy as np
import pytest
import scipy.sparse
import sluice

cupy = pytest.importorskip("cupy", reason="there is no CuPy, which needs a GPU")
import cupyx.scipy.sparse  # noqa: E402


def matrix(dtype):
    a = scipy.sparse.random(80, 80, 0.05, random_state=1) + 4 * scipy.sparse.eye(80)
    return scipy.sparse.csr_matrix(a * (1 + 0.5j if np.dtype(dtype).kind == "c" else 1), dtype=dtype)


def assert_solves(a, x, b):
    assert isinstance(x, cupy.ndarray)
    np.testing.assert_allclose(a @ x.get(), cupy.asnumpy(b), atol=100 * np.finfo(x.dtype).eps)


@pytest.mark.parametrize("layout", ["tocsr", "tocsc", "tocoo", "toarray"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_splu_takes_and_gives_its_arrays(dtype, layout):
    a = matrix(dtype)
    given = getattr(cupyx.scipy.sparse.csr_matrix(a), layout)()
    b = cupy.asarray(np.random.default_rng(0).random((80, 3)), dtype)
    lu = sluice.splu(given)
    assert lu.statistics["gpu_flop_share"] == 1
    assert_solves(a, lu.solve(b), b)
    assert_solves(a.conj().T, lu.solve(1j * b[:, 1], "H"), 1j * b[:, 1])
    assert_solves(a, sluice.spsolve(given, b.get()), b)
    for other in (2 * given, 2 * a):
        lu.refactor(other)
        assert_solves(2 * a, lu.solve(b), b)


def test_a_batch_on_the_callers_stream():
    a = matrix(np.float64)
    with cupy.cuda.Stream(non_blocking=True):
        values, b = cupy.arange(1.0, 21.0)[:, None] * cupy.asarray(a.data), cupy.ones((20, 80))
        batch = sluice.splu_batch(cupyx.scipy.sparse.csr_matrix(a), values)
        x = batch.solve(b)
        assert batch.statistics["gpus"] == 1 and batch.alone == []
        for system in range(20):
            assert_solves((system + 1) * a, x[system], b[system])
