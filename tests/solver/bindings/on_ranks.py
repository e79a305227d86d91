"""Jobs that every rank of mpirun runs: on_ranks.py NAME. Each rank knows the whole system, and judges its own rows."""

import ctypes
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import sluice
from mpi4py import MPI
from program import BUILD

WORLD = MPI.COMM_WORLD


def own_rows(order, comm=WORLD):
    """Rank 1 gets none, and the others blocks of different sizes."""
    cuts = {1: [0, order], 2: [0, order, order], 3: [0, order // 3, order // 3, order]}[comm.size]
    return slice(cuts[comm.rank], cuts[comm.rank + 1])


def cube(wind=0.0):
    line = sp.diags([-1 - wind, 2, -1 + wind], [-1, 0, 1], (9, 9))
    return sp.csr_array(sp.kronsum(sp.kronsum(line, line), line))


def solves(comm=WORLD):
    for dtype in "dDf":
        a = (cube(0.3) + (0.5j if dtype == "D" else 0) * sp.identity(729)).astype(dtype)
        own, exact = own_rows(729, comm), np.random.default_rng(0).random((729, 2)).astype(dtype)
        close = {"rtol": 0, "atol": 1e-4 if dtype == "f" else 1e-12}
        lu = sluice.splu_distributed(a[own], comm, threads=1)
        assert (lu.shape, lu.dtype, lu.rows, lu.form()) == (a.shape, a.dtype, range(729)[own], "lu")
        for trans, operator in {"N": a, "T": a.T, "H": a.T.conj()}.items():
            np.testing.assert_allclose(lu.solve((operator @ exact)[own], trans), exact[own], **close)
        np.testing.assert_allclose(lu.apply((a @ exact[:, 0])[own]), exact[own, 0], **close)
        np.testing.assert_allclose(lu.slogdet(), np.linalg.slogdet(a.toarray()), rtol=1e-3 if dtype == "f" else 1e-10)
        one_more = sp.csr_array(([0.5], ([728], [0])), a.shape, dtype)  # changes the pattern of a single rank
        for later in (2 * a, a + one_more):
            lu.refactor(later[own])
            np.testing.assert_allclose(lu.solve((later @ exact)[own]), exact[own], **close)


def parts_of_the_world():
    solves(WORLD.Split(WORLD.rank % 2))


def one_triangle():
    a, own = cube() - 2.1 * sp.identity(729), own_rows(729)
    lu = sluice.splu_distributed(sp.tril(a, format="csr")[own], WORLD, symmetry="symmetric", threads=1)
    negative = int((np.linalg.eigvalsh(a.toarray()) < 0).sum())
    assert lu.inertia() == (729 - negative, negative, 0)
    assert 0.1 < lu.condition_estimate() / np.linalg.cond(a.toarray(), np.inf) < 1.001
    lu.save("a.factors")
    np.testing.assert_allclose(sluice.load("a.factors").solve(a @ np.ones(729)), 1, rtol=1e-10)


def errors_reach_all_ranks():
    a, own, last = cube(), own_rows(729), WORLD.rank == WORLD.size - 1
    b = (a @ np.ones(729))[own]
    with pytest.raises(ValueError, match="rows in all"):
        sluice.splu_distributed(a, WORLD)
    with pytest.raises(TypeError, match="cannot solve with numbers"):
        sluice.splu_distributed([["text"]] if last else a[own], WORLD)
    with pytest.raises(ValueError, match="form"):
        sluice.splu_distributed(a[own], WORLD, form="qr" if last else "lu")
    with pytest.raises(ValueError, match="null"):
        sluice.splu_distributed(a[own], MPI.COMM_NULL)
    lu = sluice.splu_distributed(a[own], WORLD, threads=1)
    with pytest.raises(ValueError, match="shape"):
        lu.solve(b[1:] if last else b)
    with pytest.raises(TypeError, match="complex"):
        lu.solve(1j * b if last else b)
    with pytest.raises(ValueError, match="not finite"):
        lu.solve(np.nan * b if last else b)
    with pytest.raises(sluice.SingularError):
        lu.refactor(0 * a[own])
    with pytest.raises(ValueError, match="no factors"):
        lu.solve(b)
    lu.refactor(a[own])
    np.testing.assert_allclose(lu.solve(b), 1, rtol=1e-12)
    with pytest.raises(sluice.AccuracyError) as missed:
        sluice.splu_distributed(a[own], WORLD, tolerance=1e-30, threads=1).solve(np.pi * b)
    np.testing.assert_allclose(missed.value.x, np.pi, rtol=1e-12)


def cut_by_scotch():
    a, own = cube(0.3), own_rows(729)
    exact = np.random.default_rng(0).random(729)
    lu = sluice.splu_distributed(a[own], WORLD, threads=1, ordering="ptscotch")
    np.testing.assert_allclose(lu.solve((a @ exact)[own]), exact[own], atol=1e-12)
    np.testing.assert_allclose(lu.slogdet(), np.linalg.slogdet(a.toarray()))
    with pytest.raises(ValueError, match="blocks of rows"):
        sluice.splu(a, ordering="ptscotch")


def with_arrays_of(convert_rows, convert_vectors, to_numpy):
    a, own = cube(0.3), own_rows(729)
    exact = np.random.default_rng(0).random((729, 2))
    lu = sluice.splu_distributed(convert_rows(a[own]), WORLD, threads=1)
    lu.refactor(convert_rows(2 * a[own]))
    b = convert_vectors((2 * a.T @ exact)[own])
    for x in (lu.solve(b, "T"), lu.apply(b, "T")):
        assert type(x) is type(b) and x.device == b.device
        np.testing.assert_allclose(to_numpy(x), exact[own], atol=1e-11)


def torch_arrays(device="cpu"):
    import torch

    def rows(block):
        return torch.sparse_csr_tensor(block.indptr, block.indices, block.data, block.shape, device=device)

    with_arrays_of(rows, lambda b: torch.tensor(b, device=device), lambda x: x.cpu().numpy())


def torch_arrays_on_a_gpu():
    torch_arrays("cuda")


def cupy_arrays():
    import cupy
    import cupyx.scipy.sparse

    with_arrays_of(lambda block: cupyx.scipy.sparse.csr_matrix(sp.csr_matrix(block)), cupy.asarray, cupy.asnumpy)


def from_c():
    """Counted from 1, as in Fortran."""
    library, solver, big = ctypes.CDLL(str(BUILD / "lib/libsluice.so")), ctypes.c_void_p(), ctypes.c_int64
    library.sluice_message.restype = ctypes.c_char_p
    a, own = cube(0.3), own_rows(729)
    block, b = a[own], (a @ np.arange(729.0))[own].copy()
    assert library.sluice_create(1, 1, ctypes.byref(solver)) == 0
    for analyze, index in ((library.sluice_analyze_rows, np.int32), (library.sluice_analyze_rows_64, np.int64)):
        starts, cols, x = block.indptr.astype(index) + 1, block.indices.astype(index) + 1, np.zeros_like(b)
        sizes = big(729), big(block.shape[0]), big(block.nnz)
        assert analyze(solver, WORLD.py2f(), 0, *sizes, starts.ctypes, cols.ctypes, block.data.ctypes) == 0
        assert library.sluice_factor(solver, block.data.ctypes) == 0
        assert library.sluice_solve(solver, 0, big(1), b.ctypes, x.ctypes) == 0
        np.testing.assert_allclose(x, np.arange(729.0)[own], atol=1e-10)
    assert library.sluice_solve_half(solver, 0, big(1), b.ctypes, x.ctypes) == 1
    assert library.sluice_message(solver) == b"a half solve is not supported across ranks"

    one, value = np.ones(1, np.int32), np.array([WORLD.rank + 2.0])  # each rank goes on alone
    x = np.ones(1)
    assert library.sluice_analyze(solver, 2, big(1), big(1), one.ctypes, one.ctypes, value.ctypes) == 0
    assert library.sluice_factor(solver, value.ctypes) == 0
    assert library.sluice_solve(solver, 0, big(1), x.ctypes, x.ctypes) == 0
    assert x == pytest.approx(1 / value)
    library.sluice_destroy(solver)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
