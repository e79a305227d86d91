#!/usr/bin/env python3
"""Run jobs of DOLFINx and SLEPc with MUMPS and with sluice, check them, and print rows of a Markdown table.

PETSC_OPTIONS must load the plug-in. Each job has an exact answer, and the script fails if a solver misses it.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
from petsc4py import PETSc

WORLD = PETSc.COMM_WORLD
System = tuple[Any, Any, Any]  # the matrix, the right-hand side and the exact solution
Result = tuple[int, list[float], float]  # the order, seconds, and the relative error


def seconds(work: Callable[[], object]) -> float:
    WORLD.barrier()
    start = time.perf_counter()
    work()
    WORLD.barrier()
    return float(WORLD.tompi4py().bcast(time.perf_counter() - start))


@cache  # the matrices need its communicator
def cube(size: int) -> Any:
    from dolfinx import mesh

    return mesh.create_unit_cube(WORLD.tompi4py(), size, size, size)


def assemble(a: Any, load: Any, condition: Any, exact: Any) -> System:
    from dolfinx import fem
    from dolfinx.fem import petsc

    a, load = fem.form(a), fem.form(load)
    matrix, b = petsc.assemble_matrix(a, bcs=[condition]), petsc.assemble_vector(load)
    matrix.assemble()
    petsc.apply_lifting(b, [a], bcs=[[condition]])
    b.ghostUpdate(addv=PETSc.InsertMode.ADD, mode=PETSc.ScatterMode.REVERSE)
    petsc.set_bc(b, [condition])
    solution = matrix.createVecRight()
    solution.array[:] = exact.x.array[: solution.getLocalSize()]
    return matrix, b, solution


def elasticity(size: int) -> System:
    """A cube that is held at one face, under the loads of a quadratic displacement, which its elements contain."""
    import ufl
    from dolfinx import fem

    def displacement(x: Any) -> list[Any]:
        return [x[0] * x[1], x[0] * (x[0] - x[2]), x[0] * x[2] / 2]

    def stress(u: Any) -> Any:
        return 2 * ufl.sym(ufl.grad(u)) + 1.5 * ufl.div(u) * ufl.Identity(3)

    domain = cube(size)
    space = fem.functionspace(domain, ("Lagrange", 2, (3,)))
    u, v, exact = ufl.TrialFunction(space), ufl.TestFunction(space), fem.Function(space)
    exact.interpolate(lambda x: np.array(displacement(x)))
    known = stress(ufl.as_vector(displacement(ufl.SpatialCoordinate(domain))))
    load = ufl.inner(known * ufl.FacetNormal(domain), v) * ufl.ds - ufl.inner(ufl.div(known), v) * ufl.dx
    held = fem.dirichletbc(exact, fem.locate_dofs_geometrical(space, lambda x: np.isclose(x[0], 0)))
    return assemble(ufl.inner(stress(u), ufl.grad(v)) * ufl.dx, load, held, exact)


def stokes(size: int) -> System:
    """Poiseuille's flow through a cube with a free outlet, by Taylor and Hood's elements."""
    import ufl
    from basix.ufl import element, mixed_element
    from dolfinx import fem, mesh

    def flow(x: Any) -> Any:
        return np.array([x[1] * (1 - x[1]), 0 * x[0], 0 * x[0]])

    domain = cube(size)
    parts = [element("Lagrange", domain.basix_cell(), 2, shape=(3,)), element("Lagrange", domain.basix_cell(), 1)]
    space = fem.functionspace(domain, mixed_element(parts))
    (u, p), (v, q), exact = ufl.TrialFunctions(space), ufl.TestFunctions(space), fem.Function(space)
    exact.sub(0).interpolate(flow)
    exact.sub(1).interpolate(lambda x: 2 * (1 - x[0]))
    velocities = space.sub(0).collapse()[0]
    given = fem.Function(velocities)
    given.interpolate(flow)
    sides = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1)]
    walls = [mesh.locate_entities_boundary(domain, 2, lambda x, k=k, at=at: np.isclose(x[k], at)) for k, at in sides]
    fixed = fem.locate_dofs_topological((space.sub(0), velocities), 2, np.sort(np.concatenate(walls)))
    a = (ufl.inner(ufl.grad(u), ufl.grad(v)) - ufl.inner(p, ufl.div(v)) - ufl.inner(ufl.div(u), q)) * ufl.dx
    load = ufl.inner(fem.Constant(domain, np.zeros(3, PETSc.ScalarType)), v) * ufl.dx
    return assemble(a, load, fem.dirichletbc(given, fixed, space.sub(0)), exact)


def choose(user: Any, prefix: str, pc: str, solver: str) -> None:
    """Sets up a KSP, or an EPS whose KSP has this prefix, as a command line would."""
    user.setOptionsPrefix(f"{solver}_")
    options = PETSc.Options(f"{solver}_{prefix}")
    options["ksp_type"], options["pc_type"], options["pc_factor_mat_solver_type"] = "preonly", pc, solver
    options["ksp_error_if_not_converged"] = True
    user.setFromOptions()


def solve(system: System, pc: str, solver: str) -> Result:
    """Times the analysis with the first factorization, a factorization of new values, and a solve."""
    matrix, b, exact = system
    ksp, x = PETSc.KSP().create(WORLD), exact.duplicate()
    ksp.setOperators(matrix)
    choose(ksp, "", pc, solver)
    first = seconds(ksp.getPC().setUp)
    for each in matrix, b:
        each.scale(1.5)
    again, solving = seconds(ksp.getPC().setUp), seconds(lambda: ksp.solve(b, x))
    for each in matrix, b:
        each.scale(1 / 1.5)
    assert ksp.getPC().getFactorSolverType() == solver
    ksp.destroy()
    return matrix.getSize()[0], [first, again, solving], (x - exact).norm() / exact.norm()


def slice_spectrum(size: int, solver: str) -> Result:
    """Finds eigenvalues 11 to 70 of a box's Laplacian. Times all of it, its factorizations, and its solves."""
    import scipy.sparse as sp
    from slepc4py import SLEPc

    sides = size, size + 1, size + 3
    whole = reduce(sp.kronsum, [sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)) for n in sides]).tocsr()
    lines = [2 - 2 * np.cos(np.pi * np.arange(1, n + 1) / (n + 1)) for n in sides]
    exact = np.sort(reduce(np.add.outer, lines), axis=None)
    matrix = PETSc.Mat().createAIJ(whole.shape, nnz=(7, 7), comm=WORLD)
    own = whole[slice(*matrix.getOwnershipRange())]
    matrix.setValuesCSR(own.indptr, own.indices, own.data)
    matrix.assemble()
    matrix.setOption(PETSc.Mat.Option.HERMITIAN, True)

    eps = SLEPc.EPS().create(WORLD)
    eps.setOperators(matrix)
    eps.setProblemType(SLEPc.EPS.ProblemType.HEP)
    eps.setWhichEigenpairs(SLEPc.EPS.Which.ALL)
    eps.setInterval(exact[9:11].mean(), exact[69:71].mean())
    eps.getST().setType("sinvert")
    choose(eps, "st_", "cholesky", solver)
    PETSc.Options()["mumps_st_mat_mumps_icntl_13"] = 1  # MUMPS's inertia needs it
    events = [PETSc.Log.Event(name) for name in ("PCSetUp", "MatSolve")]
    before = [event.getPerfInfo()["time"] for event in events]
    total = seconds(eps.solve)
    parts = [event.getPerfInfo()["time"] - start for event, start in zip(events, before, strict=True)]
    found = np.sort([eps.getEigenvalue(k).real for k in range(eps.getConverged())])
    assert eps.getKrylovSchurKSP().getPC().getFactorSolverType() == solver
    eps.destroy()
    return len(exact), [total, *parts], np.abs(found / exact[10:70] - 1).max() if len(found) == 60 else np.inf


def compare(name: str, repeats: int, job: Callable[..., Result], *arguments: object) -> None:
    alone = job is slice_spectrum and np.iscomplexobj(PETSc.ScalarType(0))  # MUMPS has no complex inertia
    rounds = [[job(*arguments, solver) for solver in ("mumps", "sluice")[alone:]] for _ in range(repeats)]
    times = np.min([[result[1] for result in each] for each in rounds], axis=0)
    errors = np.max([[result[2] for result in each] for each in rounds], axis=0)
    cells = [", ".join(f"{t:.3f}" for t in step) + f" ({step[0] / step[-1]:.1f})" for step in times.T]
    cells = [name, f"{rounds[0][0][0]:,}", str(WORLD.size), *cells, ", ".join(f"{error:.0e}" for error in errors)]
    PETSc.Sys.Print(f"| {' | '.join(cells)} |")
    if not errors.max() < 1e-8:
        raise SystemExit(f"{name}: a solver has missed the exact answer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", metavar="JOB:SIZE", help="elasticity, stokes or slicing, as in stokes:12")
    parser.add_argument("--pc", nargs="+", default=["cholesky", "lu"], help="for the first two jobs")
    parser.add_argument("--repeats", type=int, default=1, help="the least times count")
    args = parser.parse_args()
    PETSc.Log.begin()
    for job in args.jobs:
        name, size = job.split(":")
        if name == "slicing":
            compare(job, args.repeats, slice_spectrum, int(size))
            continue
        system = {"elasticity": elasticity, "stokes": stokes}[name](int(size))
        for pc in args.pc:
            compare(f"{job}, {pc}", args.repeats, solve, system, pc)


if __name__ == "__main__":
    main()
