"""Runs under mpirun in a Python that has petsc4py, and checks the plug-in against dense algebra."""

import itertools
import os
import sys
import traceback
from pathlib import Path

import numpy as np
from petsc4py import PETSc

WORLD = PETSc.COMM_WORLD
COMPLEX = np.issubdtype(PETSc.ScalarType, np.complexfloating)
REASON = PETSc.KSP.ConvergedReason
N = 60


def numbers(seed, *shape):
    random = np.random.default_rng(seed)
    return random.normal(size=shape) + (1j * random.normal(size=shape) if COMPLEX else 0)


def general(seed=0):
    """Sparse, with a zero diagonal."""
    near = np.isin(np.subtract.outer(range(N), range(N)) % N, (1, 7, N - 1, N - 4))
    return numbers(seed, N, N) * near


def hermitian(seed=0):
    return general(seed) + general(seed).conj().T + np.diag(np.cos(np.arange(N)))


def matrix(dense, kind="aij", rows=None, block=1, comm=WORLD):
    a = PETSc.Mat().create(comm)
    a.setSizes([(rows, len(dense))] * 2, block)
    a.setType(kind)
    a.setUp()
    a.setOption(PETSc.Mat.Option.NEW_NONZERO_ALLOCATION_ERR, False)
    if kind == "sbaij":
        a.setOption(PETSc.Mat.Option.IGNORE_LOWER_TRIANGULAR, True)
    return fill(a, dense)


def fill(a, dense):
    if a.assembled:
        a.zeroEntries()
    for i in range(*a.getOwnershipRange()):
        cols = np.flatnonzero(dense[i]).astype(PETSc.IntType)
        a.setValues([i], cols, dense[i, cols])
    a.assemble()
    return a


def solver(a, pc="lu", **options):
    ksp = PETSc.KSP().create(a.comm)
    ksp.setOptionsPrefix(f"trial{next(PREFIXES)}_")
    database = PETSc.Options(ksp.getOptionsPrefix())
    for name, value in (
        {"ksp_type": "preonly", "pc_type": pc, "pc_factor_mat_solver_type": "sluice"} | options
    ).items():
        database[name] = value
    ksp.setOperators(a)
    ksp.setFromOptions()
    return ksp


def solve(ksp, b, transposed=False):
    """Takes the whole right-hand side, and returns this rank's rows of the solution and their places."""
    x, side = ksp.getOperators()[0].createVecs()
    own = slice(*side.getOwnershipRange())
    side.array[:] = b[own]
    (ksp.solveTranspose if transposed else ksp.solve)(side, x)
    return x.array.copy(), own


def check(ksp, dense):
    b = numbers(1, len(dense))
    for transposed in False, True:
        x, own = solve(ksp, b, transposed)
        assert ksp.getConvergedReason() > 0
        np.testing.assert_allclose(x, np.linalg.solve(dense.T if transposed else dense, b)[own], rtol=1e-8)


def description(ksp):
    viewer = PETSc.Viewer().createASCII("view.txt", comm=WORLD)
    ksp.view(viewer)
    viewer.destroy()
    WORLD.barrier()
    text = Path("view.txt").read_text()
    WORLD.barrier()
    return text


def refusal(action):
    """PETSc's error code."""
    try:
        action()
    except PETSc.Error as error:
        return error.ierr
    raise AssertionError("it was not refused")


def trial_lu():
    for kind, block in ("aij", 1), ("baij", 3):
        ksp = solver(matrix(general(), kind, block=block))
        check(ksp, general())
        assert "sluice: form lu" in description(ksp)


def trial_other_solvers_remain_and_keep_the_default():
    dense = general() + 8 * np.eye(N)
    ksp = PETSc.KSP().create(PETSc.COMM_SELF)
    ksp.setOperators(matrix(dense, comm=PETSc.COMM_SELF))
    ksp.getPC().setType("lu")
    check(ksp, dense)
    assert ksp.getPC().getFactorSolverType() == "petsc"


def trial_symmetric():
    dense = general() + general().T + np.eye(N)
    for pc, (kind, block) in itertools.product(("lu", "cholesky"), (("aij", 1), ("sbaij", 1), ("sbaij", 3))):
        check(solver(matrix(dense, kind, block=block), pc), dense)
    check(solver(matrix(np.triu(dense) + np.tril(general(5), -1)), "cholesky"), dense)


def trial_inertia():
    dense = hermitian()
    for pc, kind in ("cholesky", "aij"), ("cholesky", "sbaij"), ("lu", "aij"):
        a = matrix(dense, kind)
        a.setOption(PETSc.Mat.Option.HERMITIAN, True)
        ksp = solver(a, pc)
        check(ksp, dense)
        negative = np.sum(np.linalg.eigvalsh(dense) < 0)
        assert ksp.getPC().getFactorMatrix().getInertia() == (negative, 0, N - negative)
    ksp = solver(matrix(np.diag([2.0, 0, -1, -3, 0, 5, 1])), "cholesky")
    ksp.setUp()
    assert ksp.getPC().getFactorMatrix().getInertia() == (2, 2, 3)


def trial_ranks_without_rows():
    for owner in range(WORLD.size):
        check(solver(matrix(general(), rows=N if WORLD.rank == owner else 0)), general())


def trial_new_values_and_patterns():
    a = matrix(general())
    ksp = solver(a)
    for dense in general(), general(2), general(3) + np.eye(N, k=20), hermitian():
        fill(a, dense)
        check(ksp, dense)


def trial_several_columns():
    a, b = matrix(general()), numbers(4, N, 5)
    ksp, own = solver(a), slice(*a.getOwnershipRange())
    rows = own.stop - own.start
    sides, x = (PETSc.Mat().createDense([(rows, N), (None, 5)], comm=WORLD) for _ in range(2))
    for each in sides, x:
        each.setUp()
        each.assemble()
    sides.getDenseArray()[:] = b[own]
    ksp.setUp()
    for given in sides, sides.convert("aij", PETSc.Mat()):
        x.zeroEntries()
        ksp.getPC().getFactorMatrix().matSolve(given, x)
        np.testing.assert_allclose(x.getDenseArray(), np.linalg.solve(general(), b)[own], rtol=1e-8)


def trial_nested_matrix():
    blocks = [[general(2 * i + j) for j in range(2)] for i in range(2)]
    a = PETSc.Mat().createNest([[matrix(block) for block in row] for row in blocks], comm=WORLD)
    a.assemble()
    x, b = a.createVecs()
    b.set(1)
    solver(a).solve(b, x)
    first, end = a.getNestSubMatrix(0, 0).getOwnershipRange()
    expected = np.linalg.solve(np.block(blocks), np.ones(2 * N)).reshape(2, N)[:, first:end]
    np.testing.assert_allclose(x.array, expected.ravel(), rtol=1e-8)


def trial_failures_are_reasons_and_pass():
    empty_row, equal_rows, not_a_number = general(), general(), general()
    empty_row[N - 1], not_a_number[N - 1, 0] = 0, np.nan
    equal_rows[:2], equal_rows[:, :2], equal_rows[:2, :2] = 0, 0, 1
    for bad in empty_row, equal_rows, not_a_number:
        a = matrix(np.ones((N, N)))
        ksp = solver(a)
        for _ in range(2):
            fill(a, bad)
            solve(ksp, np.ones(N))
            assert ksp.getConvergedReason() == REASON.DIVERGED_PCSETUP_FAILED
            fill(a, general())
            check(ksp, general())
    assert refusal(solver(matrix(empty_row), ksp_error_if_not_converged=True).setUp) == ZERO_PIVOT


def trial_a_right_hand_side_that_is_not_finite():
    ksp = solver(matrix(general()))
    assert np.isinf(solve(ksp, np.append(np.ones(N - 1), np.nan))[0]).all()
    check(ksp, general())


def trial_a_missed_tolerance_is_an_error():
    a = matrix(general())
    assert refusal(lambda: solve(solver(a, mat_sluice_tolerance=1e-30), numbers(1, N))) == NOT_CONVERGED
    check(solver(a, mat_sluice_tolerance=1e-30, mat_sluice_check=False), general())


def trial_options():
    definite = hermitian().real + 20 * np.eye(N)
    options = {"form": "cholesky", "ordering": "metis", "precision": "mixed", "threads": 3, "gpus": 0}
    ksp = solver(matrix(definite), **{f"mat_sluice_{name}": value for name, value in options.items()})
    check(ksp, definite)
    assert ", ".join(f"{name} {value}" for name, value in options.items()) in description(ksp)
    for name, value in ("ordering", "best"), ("threads", 0), ("pivot_threshold", 2), ("form", "ldl"):
        refusal(solver(matrix(general()), **{f"mat_sluice_{name}": value}).setUp)


def trial_inside_other_preconditioners():
    dense = general() + 8 * np.eye(N)
    for pc, prefix in ("bjacobi", "sub_"), ("asm", "sub_"), ("redundant", "redundant_"):
        inner = {f"{prefix}pc_type": "lu", f"{prefix}pc_factor_mat_solver_type": "sluice"}
        ksp = solver(matrix(dense), pc, ksp_type="gmres", ksp_rtol=1e-13, pc_bjacobi_blocks=6, **inner)
        check(ksp, dense)
        assert ("sluice: form lu" if WORLD.size == 1 else "threads 1") in description(ksp)


PREFIXES = itertools.count()
ZERO_PIVOT, NOT_CONVERGED = 71, 91

if __name__ == "__main__":
    try:
        for trial in [value for name, value in globals().items() if name.startswith("trial_")]:
            trial()
            PETSc.Sys.Print("passed", trial.__name__)
    except Exception:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)  # MPI's own ending would wait for the other ranks
