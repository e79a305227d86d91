"""The plug-in's seven functions, called as Ipopt calls them, against dense algebra."""

import ctypes
import subprocess
from ctypes import byref, c_double, c_int, c_long, c_void_p

import numpy as np
import pytest
import scipy.sparse as sp
from program import BUILD

PLUGIN = BUILD / "lib" / "libsluice_ma97.so"
BAD_CALL, SINGULAR, OUT_OF_MEMORY = -1, -7, -16
pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the plug-in for Ipopt was not built")


def struct(*runs):
    """Ipopt's declarations, followed by a word that nobody may write."""
    fields = [(name, kind) for kind, names in (*runs, (c_double * 10, "rspare")) for name in names.split()]
    return type("Struct", (ctypes.Structure,), {"_fields_": [*fields, ("beyond", c_long)]})


Control = struct(
    (c_int, "f_arrays action nemin"),
    (c_double, "multiplier"),
    (c_int, "ordering print_level scaling"),
    (c_double, "small u"),
    (c_int, "unit_diagnostics unit_error unit_warning"),
    (c_long, "factor_min"),
    (c_int, "solve_blas3"),
    (c_long, "solve_min"),
    (c_int, "solve_mf"),
    (c_double, "consist_tol"),
    (c_int * 5, "ispare"),
)
Info = struct(
    (c_int, "flag flag68 flag77 matrix_dup matrix_rank matrix_outrange matrix_missing_diag maxdepth maxfront"),
    (c_int, "num_delay"),
    (c_long, "num_factor num_flops"),
    (c_int, "num_neg num_sup num_two ordering stat"),
    (c_int * 5, "ispare"),
)


class Caller:
    def __init__(self):
        self.library = ctypes.CDLL(str(PLUGIN))
        self.control, self.info = Control(beyond=77), Info(beyond=77)
        self.handles = [c_void_p(0xBAD), c_void_p()]  # Ipopt does not always initialize the first
        self.library.ma97_default_control_d(byref(self.control))
        self.control.f_arrays, self.control.u = 1, 1e-8

    def call(self, name, *first, handles=2, last=()):
        arguments = [each.ctypes if isinstance(each, np.ndarray) else each for each in (*first, *last)]
        shared = [*map(byref, self.handles[:handles]), byref(self.control), byref(self.info)]
        getattr(self.library, f"ma97_{name}_d")(*arguments[: len(first)], *shared, *arguments[len(first) :])
        assert self.control.beyond == self.info.beyond == 77
        return self.info.flag

    def analyse(self, matrix):
        """Takes the nonzeros of the lower triangle, and the whole diagonal."""
        lower = sp.csc_matrix(np.tril(matrix != 0) | np.eye(len(matrix), dtype=bool))
        self.places = lower.indices, np.repeat(np.arange(len(matrix)), np.diff(lower.indptr))
        self.pattern = [(each + self.control.f_arrays).astype(np.intc) for each in (lower.indptr, lower.indices)]
        return self.call("analyse", 0, len(matrix), *self.pattern, None, handles=1, last=[None])

    def factor(self, matrix, scaling=None, kind=4):
        return self.call("factor", kind, *self.pattern, matrix[self.places], last=[scaling])

    def solve(self, b):
        x = b.copy()
        assert self.call("solve", 0, 1, x, len(x)) == 0
        return x


@pytest.fixture
def caller():
    caller = Caller()
    yield caller
    for _ in range(2):
        caller.library.ma97_finalise_d(*map(byref, caller.handles))
        assert [handle.value for handle in caller.handles] == [None, None]


def kkt(unknowns, constraints, seed=0):
    random = np.random.default_rng(seed)
    hessian, jacobian = random.normal(size=(unknowns, unknowns)), random.normal(size=(constraints, unknowns))
    return np.block([[hessian + hessian.T, jacobian.T], [jacobian, np.zeros((constraints, constraints))]])


@pytest.mark.parametrize("base", [0, 1])
def test_new_patterns_values_and_thresholds(caller, base):
    caller.control.f_arrays = base
    for unknowns, constraints in (30, 10), (20, 20), (7, 0), (50, 25):
        assert caller.analyse(kkt(unknowns, constraints)) == 0
        for seed, caller.control.u in enumerate((1e-8, 1e-8, 1e-4, 0.5)):
            matrix, x = kkt(unknowns, constraints, seed), np.arange(1.0, unknowns + constraints + 1)
            scaling = np.full(len(x), np.nan)
            assert caller.factor(matrix, scaling) == 0
            np.testing.assert_allclose(caller.solve(matrix @ x), x, rtol=1e-6)
            assert caller.info.num_neg == np.sum(np.linalg.eigvalsh(matrix) < 0)
            assert caller.info.matrix_rank == len(x)
            assert (scaling == 1).all()


@pytest.mark.parametrize("stride", [12, 15])
def test_factor_and_solve_for_several_columns(caller, stride):
    matrix = kkt(8, 4)
    b = np.random.default_rng(1).normal(size=(3, stride))
    x = b.copy()
    caller.analyse(matrix)
    assert caller.call("factor_solve", 4, *caller.pattern, matrix[caller.places], 3, x, stride, last=[None]) == 0
    np.testing.assert_allclose(x[:, :12] @ matrix, b[:, :12], atol=1e-10)
    assert (x[:, 12:] == b[:, 12:]).all()


@pytest.mark.parametrize("first", [True, False])
def test_a_singular_matrix_is_a_flag_and_the_next_one_is_factored(caller, first):
    regular, singular = kkt(6, 3), kkt(6, 3)
    singular[-1] = singular[:, -1] = 0
    caller.analyse(regular)
    assert first or caller.factor(regular) == 0
    assert caller.factor(singular) == SINGULAR
    assert caller.call("solve", 0, 1, np.ones(9), 9) == BAD_CALL
    assert caller.factor(regular) == 0
    np.testing.assert_allclose(regular @ caller.solve(np.ones(9)), 1)


def test_no_matrix_has_fewer_negative_eigenvalues_than_constraints(caller):
    flags = set()
    for seed in range(20):
        matrix = kkt(10, 4, seed)
        matrix[:10, :10] = np.eye(10)
        matrix[-1] = matrix[:, -1] = 0.3 * matrix[-2] + 0.7 * matrix[-3]
        caller.analyse(matrix)
        flags.add(caller.factor(matrix))
        assert caller.info.flag == SINGULAR or caller.info.num_neg == 4
    assert SINGULAR in flags


def test_bad_calls_are_flags(caller):
    matrix, x = kkt(4, 2), np.ones(6)
    assert caller.call("solve", 0, 1, x, 6) == BAD_CALL
    assert caller.call("analyse", 0, -1, None, None, None, handles=1, last=[None]) == BAD_CALL
    caller.analyse(matrix)
    assert caller.factor(matrix, kind=3) == BAD_CALL
    assert caller.factor(matrix * np.nan) == BAD_CALL
    assert caller.factor(matrix) == 0
    assert caller.call("solve", 1, 1, x, 6) == caller.call("solve", 0, 1, x, 5) == BAD_CALL
    caller.pattern[1][2] = 7
    assert caller.factor(matrix) == BAD_CALL
    caller.analyse(matrix)
    caller.library.ma97_free_akeep_d(byref(caller.handles[0]))
    assert caller.factor(matrix) == BAD_CALL


def test_a_lack_of_memory_is_a_flag(caller, monkeypatch):
    monkeypatch.setenv("SLUICE_LIMIT_CPU_MEM", "1")
    matrix = kkt(500, 100)
    caller.analyse(matrix)
    assert caller.factor(matrix) == OUT_OF_MEMORY


def test_only_the_seven_functions_are_exported():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols", PLUGIN], text=True)
    names = ["analyse", "default_control", "factor", "factor_solve", "finalise", "free_akeep", "solve"]
    assert set(symbols.split()) == {f"ma97_{name}_d" for name in names}
