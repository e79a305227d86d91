"""Singular systems, against the pseudo-inverse."""

import pickle

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import SAMPLES, report_of
from specimens import backward_error, distance, enclosed_flow, grid, operated, shaken

sluice = pytest.importorskip("sluice", reason="this build has no Python module")


def floating_truss(side):
    """Bars between each point of a shaken cubic lattice and its neighbours. It has six rigid motions."""
    lattice = np.indices((side,) * 3).reshape(3, -1).T
    points = lattice + np.random.default_rng(0).uniform(-0.2, 0.2, lattice.shape)
    first, second = np.nonzero(np.triu(abs(lattice[:, None] - lattice).max(2) == 1))
    along = points[second] - points[first]
    cols = np.hstack([3 * first[:, None] + range(3), 3 * second[:, None] + range(3)])
    stretch = sp.csr_array((np.hstack([-along, along]).ravel(), (np.repeat(range(len(first)), 6), cols.ravel())))
    return 2e11 * stretch.T @ stretch


def singular(name):
    """A matrix and the dimension of its null space."""
    neumann = grid(7, 3, floating=True)
    match name:
        case "neumann":
            return neumann / 3, 1
        case "exact chain":
            return -grid(60, 1, floating=True), 1
        case "elastic body":
            return floating_truss(5), 6
        case "enclosed flow":
            return enclosed_flow(10), 1
        case "markov chain":
            rates = sp.triu(shaken(neumann), 1) + sp.tril(shaken(neumann), -1)
            return rates - sp.diags(rates.sum(1)), 1
        case "hermitian":
            phases = sp.diags(np.exp(1j * np.arange(343)))
            return phases @ neumann @ phases.conj(), 1
        case "complex symmetric":
            phases = sp.diags(np.exp(1j * np.arange(343)))
            return phases @ neumann @ phases, 1
        case "complex general":
            return sp.diags(np.exp(1j * np.arange(343))) @ neumann @ sp.diags(2 + np.exp(2j * np.arange(343))), 1
        case "many islands":
            return sp.block_diag([grid(3, floating=True) / (k + 1) for k in range(40)] + [grid(4)]), 40
        case "empty rows":
            return sp.block_diag([grid(5), sp.csr_array((2, 2)), grid(5, floating=True)]), 3
        case "nilpotent":
            return sp.eye(100, k=1), 1
        case "repeated rows":
            a = sp.lil_array(shaken(grid(9)))
            a[[5, 70]] = a[[40, 41]]
            return a, 2
        case "zero":
            return sp.csr_array((3, 3)), 3
        case "regular":
            return shaken(grid(9)), 0
        case "nearly singular":
            return neumann + 1e-12 * sp.identity(343), 0
    raise ValueError(name)


NAMES = [
    "neumann",
    "exact chain",
    "elastic body",
    "enclosed flow",
    "markov chain",
    "hermitian",
    "complex symmetric",
    "complex general",
    "many islands",
    "empty rows",
    "nilpotent",
    "repeated rows",
    "zero",
    "regular",
]


@pytest.mark.parametrize("form", ["auto", "lu"])
@pytest.mark.parametrize("name", NAMES)
def test_rank_null_space_and_least_norm(name, form):
    a, nullity = singular(name)
    a, n = sp.csr_array(a), a.shape[0]
    lu = sluice.splu(a, singular="solve", form=form)
    assert lu.rank == n - nullity
    inverse = np.linalg.pinv(a.toarray(), 1e-11)
    for trans in "NTH":
        matrix, basis = operated(a, trans), lu.null_space(trans)
        np.testing.assert_allclose(basis.conj().T @ basis, np.eye(nullity), atol=1e-13)
        assert abs(matrix @ basis).max(initial=0) <= 1e-14 * abs(a).max()
        b = matrix @ np.random.default_rng(0).normal(size=(n, 2))
        x = lu.solve(b, trans)
        assert backward_error(matrix, x, b) <= 1e-12
        np.testing.assert_allclose(x, operated(inverse, trans) @ b, atol=1e-9)
        np.testing.assert_allclose(lu.apply(b, trans), x, atol=1e-9)


def test_an_ill_conditioned_matrix_keeps_its_rank():
    assert sluice.splu(singular("nearly singular")[0], singular="solve").rank == 343


@pytest.mark.parametrize(
    "settings", [{"form": "cholesky"}, {"form": "ldl"}, {"precision": "mixed"}, {"dtype": np.float32}]
)
def test_other_forms_and_precisions(settings):
    settings = dict(settings)
    a = floating_truss(4).astype(settings.pop("dtype", float))
    assert sluice.splu(a, singular="solve", **settings).rank == 186


def test_an_inconsistent_system_is_refused_with_its_distance():
    a = grid(10, floating=True)
    b = a @ np.sin(np.arange(100))
    lu = sluice.splu(a, singular="solve")
    for share in (0.6, 1e-7):
        wrong = np.sqrt(1 - share**2) * b / np.linalg.norm(b) + share / 10
        with pytest.raises(sluice.SingularError, match=rf"inconsistent.* rank 99 of 100.* side 1 .* {share:.1e}"):
            lu.solve(np.column_stack([b, wrong]))


@pytest.mark.parametrize("case", ["square", "chain", "beam"])
def test_a_large_x_does_not_hide_an_inconsistent_system(case):
    bending = sp.diags([1.0, -2, 1], [0, 1, 2], (5998, 6000))
    a, b = {
        "square": (grid(100, floating=True).astype("f"), np.ones(10_000, "f")),
        "chain": (grid(100, 1, floating=True).astype("f"), np.eye(100, dtype="f")[0]),
        "beam": (bending.T @ bending, np.linspace(-1, 1, 6000) ** 2),
    }[case]
    with pytest.raises(sluice.SingularError, match="inconsistent"):
        sluice.spsolve(a, b, singular="solve")


def small_singular_matrices():
    """Whole numbers cancel exactly, and so do the rounding errors that they leave."""
    yield np.array([[0, 0, 0, 0], [0, 0, 0, 0], [-1, 0, 1, 1], [-1, 0, -1, -1.0]])
    yield np.array([[1, 1j], [1j, -1]])
    yield np.array([[4, 4j, 0], [4j, -5, 2j], [0, 2j, 4]])
    yield np.array([[0, 0, -2, 1, -2], [0, 0, 2, -1, 2], [0, 1, 0, 0, 0], [0, 0, -2, 0, 0], [0, -1, 0, 0, -1.0]])
    random = np.random.default_rng(0)
    for _ in range(600):
        order = random.integers(2, 9)
        left, right = random.integers(-3, 4, (2, order, order - 1)) * (random.random((2, order, order - 1)) < 0.3)
        yield (left @ right.T).astype(float)


def test_small_matrices_of_whole_numbers():
    for a in small_singular_matrices():
        lu = sluice.splu(a, singular="solve", threads=1)
        assert lu.rank == np.linalg.matrix_rank(a), a
        np.testing.assert_allclose(lu.solve(a), np.linalg.pinv(a, 1e-12) @ a, atol=1e-10, err_msg=str(a))


def test_a_fluid_at_rest():
    a = enclosed_flow(10)
    x = np.concatenate([np.zeros(180), np.repeat(np.arange(10) - 4.5, 10)])
    assert distance(sluice.spsolve(a, a @ x, singular="solve"), x) < 1e-12


def test_the_rank_follows_the_values_and_survives_a_pickle():
    a, b = grid(10, floating=True), np.arange(100) - 49.5
    lu = sluice.splu(a, singular="solve")
    two = sp.block_diag([grid(50, 1, floating=True)] * 2)
    for matrix, rank in [(a / 7, 99), (grid(10), 100), (two, 98), (a, 99)]:
        lu.refactor(matrix)
        assert lu.rank == rank
    copy = pickle.loads(pickle.dumps(lu))
    assert copy.rank == 99
    assert distance(copy.solve(b), np.linalg.pinv(a.toarray()) @ b) < 1e-12
    assert (lu.inertia(), lu.slogdet(), lu.condition_estimate()) == ((99, 0, 1), (0, -np.inf), np.inf)
    with pytest.raises(sluice.SingularError, match="rank 99 of 100, so there is no inverse"):
        lu.selected_inverse()


def test_factors_that_were_saved_without_a_search_get_one():
    sluice.splu(floating_truss(3)).save("a.factors")
    assert sluice.load("a.factors", singular="solve").rank == 75


def test_the_default_stays():
    with pytest.raises(sluice.SingularError):
        sluice.splu(grid(60, 1, floating=True))
    with pytest.raises(ValueError, match="singular is solve"):
        sluice.splu(grid(3)).null_space()


def test_the_program_reports_the_rank():
    a = scipy.io.mmread(SAMPLES / "floating.mtx").toarray()
    report = report_of(SAMPLES / "floating.mtx", "--singular", "solve", "--repeat", 2, "-o", "x.mtx")
    assert report["rank"] == np.linalg.matrix_rank(a) < len(a)
    assert distance(scipy.io.mmread("x.mtx")[:, 0], np.linalg.pinv(a) @ a @ (1.5 + np.sin(np.arange(len(a))))) < 1e-13
    np.savetxt("b.txt", np.ones(len(a)))
    assert (
        "inconsistent" in report_of(SAMPLES / "floating.mtx", "--singular", "solve", "-b", "b.txt", status=3)["message"]
    )
    assert report_of("cd2d:3")["rank"] is None
