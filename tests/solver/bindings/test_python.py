"""The Python package, against SciPy's calls of the same names."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from program import BUILD, ROOT

sluice = pytest.importorskip("sluice", reason="this build has no Python module")


def matrix(dtype: type = float, seed: int = 0) -> sp.csc_array:
    """Unsymmetric and well conditioned, with no diagonal. All have one pattern."""
    rows, cols = np.random.default_rng(0).integers(40, size=(2, 150))
    values = np.random.default_rng(seed).integers(1, 4, size=150) * (1 + 1j if np.dtype(dtype).kind == "c" else 1)
    shift = np.roll(50 * np.eye(40), 1, axis=0)
    return sp.csc_array(sp.coo_array((values * (rows != cols), (rows, cols)), (40, 40)) + shift, dtype=dtype)


def cube(side: int) -> sp.csr_array:
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return sp.kronsum(sp.kronsum(line, line), line, format="csr")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("kind", [sp.csc_array, sp.csc_matrix])
def test_every_sparse_format_is_taken(kind: type, layout: str) -> None:
    b = np.arange(40.0)
    x = sluice.spsolve(kind(matrix()).asformat(layout), b)
    np.testing.assert_allclose(x, scipy.sparse.linalg.spsolve(matrix(), b), atol=1e-14)


@pytest.mark.parametrize("trans", ["N", "T", "H"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_solves_match_scipy_in_type_and_value(dtype: type, trans: str) -> None:
    a, b = matrix(dtype), np.arange(120).reshape(40, 3).astype(dtype)
    x, expected = sluice.splu(a).solve(b, trans=trans), scipy.sparse.linalg.splu(a).solve(b, trans=trans)
    assert x.dtype == expected.dtype
    np.testing.assert_allclose(x, expected, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    "b",
    [
        list(range(40)),
        np.ones((40, 1)),
        np.ones((80, 4))[::2, ::2],
        np.arange(40) * 1j + 1,
        sp.csc_array(np.eye(40, 2)),
        sp.csc_matrix(np.eye(40, 2)),
    ],
)
def test_right_hand_sides_keep_scipys_shapes(b: object) -> None:
    x, expected = (
        sluice.spsolve(matrix(int), b),
        scipy.sparse.linalg.spsolve(matrix(), b if sp.issparse(b) else np.array(b)),
    )
    assert (type(x), x.shape) == (type(expected), expected.shape)
    assert abs(x - expected).max() < 1e-14


def test_wide_indices_and_duplicates_are_taken_and_left_alone() -> None:
    a = sp.csr_array((np.array([1.0, 2, 1, 4]), np.array([1, 0, 1, 1]), np.array([0, 3, 4])))
    a.indices, a.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    assert sluice.spsolve(a, [4, 4]).tolist() == [1, 1]
    assert a.indices.tolist() == [1, 0, 1, 1]


def test_refactor_follows_new_values_and_new_patterns() -> None:
    lu = sluice.splu(matrix())
    for a in [matrix(seed=1), matrix().tocsr(), sp.identity(40), matrix(seed=2)]:
        lu.refactor(a)
        np.testing.assert_allclose(lu.solve(a @ np.ones(40)), 1, rtol=1e-14)
        np.testing.assert_allclose(lu.slogdet(), np.linalg.slogdet(a.toarray()), atol=1e-12)
    assert lu.statistics["componentwise_error"] < 1e-14
    assert 0.3 < lu.condition_estimate() / np.linalg.cond(a.toarray(), np.inf) < 1.01


def test_a_failed_refactor_leaves_no_stale_factors() -> None:
    lu = sluice.splu(matrix())
    with pytest.raises(sluice.SingularError, match="singular"):
        lu.refactor(0 * matrix())
    with pytest.raises(ValueError, match="no factors"):
        lu.solve(np.ones(40))
    lu.refactor(matrix())
    assert lu.nnz >= matrix().nnz


def test_failures_are_exceptions() -> None:
    with pytest.raises(ValueError, match="square"):
        sluice.splu(sp.eye(2, 3))
    with pytest.raises(ValueError, match="shape"):
        sluice.spsolve(matrix(), np.ones(3))
    with pytest.raises(ValueError, match="trans"):
        sluice.splu(matrix()).solve(np.ones(40), trans="C")
    with pytest.raises(ValueError, match="NaN"):
        sluice.splu(np.nan * matrix())
    with pytest.raises(ValueError, match="threads"):
        sluice.splu(matrix(), thread=2)
    with pytest.raises(TypeError, match="cannot hold"):
        sluice.splu(matrix()).refactor(matrix(complex))
    with pytest.raises(sluice.AccuracyError):
        sluice.spsolve(matrix(), np.arange(40), tolerance=1e-30)
    with pytest.raises(MemoryError):
        sluice.splu(cube(20), memory_limit=1 << 20)


def test_options_reach_the_solver() -> None:
    assert sluice.splu(matrix(), threads=3).statistics["threads"] == 3
    natural = sluice.splu(cube(8), permc_spec="NATURAL").nnz
    assert sluice.splu(cube(8), permutation=np.arange(512)).nnz == natural > sluice.splu(cube(8)).nnz


def test_superlu_tuning_is_accepted() -> None:
    arguments = (matrix(), "COLAMD", 0.1, 4, 8, {"SymmetricMode": True})
    expected = scipy.sparse.linalg.splu(*arguments).solve(np.ones(40))
    np.testing.assert_allclose(sluice.splu(*arguments).solve(np.ones(40)), expected)


def test_threads_may_share_factors() -> None:
    a = cube(10)
    lu = sluice.splu(a)
    with ThreadPoolExecutor(4) as pool:
        for k, x in enumerate(pool.map(lambda k: lu.solve(a @ np.full(1000, k)), range(20))):
            np.testing.assert_allclose(x, k, rtol=1e-12)


def test_a_factorization_lets_other_threads_run_and_hears_signals() -> None:
    """With no switch interval to speak of, the other thread can run only where the GIL is released."""
    a = cube(20)
    lu, go, interval = sluice.splu(a), threading.Event(), sys.getswitchinterval()
    interrupter = threading.Thread(target=lambda: go.wait() and signal.raise_signal(signal.SIGUSR1))
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    sys.setswitchinterval(1000)
    try:
        interrupter.start()
        with pytest.raises(KeyboardInterrupt):
            go.set()
            for _ in range(1000):
                lu._solver.refactor(a.data)  # Directly, because NumPy's calls release the GIL too.
    finally:
        sys.setswitchinterval(interval)
        interrupter.join()
        signal.signal(signal.SIGUSR1, previous)
    lu.refactor(a)
    np.testing.assert_allclose(lu.solve(a @ np.ones(8000)), 1, rtol=1e-11)


def run_python(*arguments: object) -> str:
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


PROLOGUE = """
import multiprocessing, threading, numpy as np, scipy.sparse as sp, sluice
line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(16, 16))
a = sp.kronsum(sp.kronsum(line, line), line, format="csr")
b = a @ np.ones(4096)
lu = sluice.splu(a, threads=4)
"""


def test_forked_processes_may_use_the_parents_factors() -> None:
    program = """
def work(k):
    other = sluice.splu(a, threads=4)
    lu.refactor(a / k)
    return round((lu.solve(b) + other.solve(b)).mean(), 9)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(work, [1, 2, 3, 4]))
"""
    assert run_python("-W", "ignore::DeprecationWarning", "-c", PROLOGUE + program) == "2.0 3.0 4.0 5.0\n"


def test_python_may_exit_while_a_daemon_thread_solves() -> None:
    program = """
busy = threading.Event()
def work():
    while True:
        lu.refactor(a)
        busy.set()
threading.Thread(target=work, daemon=True).start()
print(busy.wait())
"""
    assert run_python("-c", PROLOGUE + program) == "True\n"


def test_the_example_runs() -> None:
    assert run_python(ROOT / "examples" / "sweep.py").count("amplitude") == 3
