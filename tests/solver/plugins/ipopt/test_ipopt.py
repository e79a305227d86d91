"""The plug-in inside the Ipopt that CasADi brings, against MUMPS and against minima that are known in closed form."""

import re

import numpy as np
import pytest
from program import BUILD

casadi = pytest.importorskip("casadi")
nlp = pytest.importorskip("nlp")

PLUGIN = BUILD / "lib" / "libsluice_ma97.so"
SLUICE = {"linear_solver": "ma97", "hsllib": str(PLUGIN)}
pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the plug-in for Ipopt was not built")


def solve_as_mumps_does(model, **options):
    mumps, sluice = model.solve(linear_solver="mumps", **options), model.solve(**SLUICE, **options)
    assert "running with linear solver ma97" in sluice.log
    assert sluice.status == mumps.status == "Solve_Succeeded"
    assert sluice.objective <= mumps.objective + 1e-6 * max(1, abs(mumps.objective))
    assert sluice.iterations <= 1.1 * mumps.iterations + 2
    if model.minimum is not None:
        assert sluice.objective == pytest.approx(model.minimum, rel=1e-5, abs=1e-8)
    return sluice


def logged(outcome, figure):
    return [int(number) for number in re.findall(rf"HSL_MA97: .*\b{figure} (\d+)", outcome.log.split("PREDICTED")[-1])]


@pytest.mark.parametrize("name", nlp.PROBLEMS)
def test_problem(name):
    solve_as_mumps_does(nlp.make(name))


@pytest.mark.parametrize("size", [*range(5, 30, 3), 100])
def test_constraints_that_depend_on_each_other_but_for_rounding(size):
    solve_as_mumps_does(nlp.PROBLEMS["network_flow"](size))


@pytest.mark.parametrize(
    "options",
    [
        {"ma97_order": "amd"},
        {"ma97_order": "metis"},
        {"ma97_order": "best"},
        {"ma97_order": "matched-metis", "ma97_scaling": "mc64"},
        {"ma97_u": 0.0},
        {"ma97_u": 0.5, "ma97_umax": 0.5},
        {"mu_strategy": "adaptive"},
        {"start_with_resto": "yes"},
        {"hessian_approximation": "limited-memory"},
    ],
    ids=str,
)
def test_options_of_ipopt(options):
    solve_as_mumps_does(nlp.make("detour"), **options)


def test_ipopt_can_raise_the_threshold():
    outcome = solve_as_mumps_does(nlp.make("polar_flow"), residual_ratio_max=1e-30, file_print_level=6)
    assert "to 1.00e-04" in outcome.log


def test_an_infeasible_problem_is_reported():
    model = nlp.Model()
    x = model.unknown(2, 1)
    model.objective = x[0]
    model.require(casadi.sumsqr(x) + 1)
    assert model.solve(**SLUICE).status == "Infeasible_Problem_Detected"


def test_ipopt_finds_the_figures_in_their_places():
    model, order = nlp.Model(), 9
    x = model.unknown(order)
    model.objective = casadi.sumsqr(x - np.arange(order)) + casadi.sum1(x) ** 2
    outcome = model.solve(**SLUICE, ma97_order="amd", file_print_level=6)
    assert "HSL_MA97: Used AMD" in outcome.log
    assert set(logged(outcome, "nfactor")) == {order * (order + 1) // 2}
    np.testing.assert_allclose(outcome.x, np.arange(order) - 3.6)


def test_the_threshold_reaches_the_solver():
    model = nlp.make("polar_flow")
    lenient, strict = (model.solve(**SLUICE, ma97_u=u, ma97_umax=u, file_print_level=6) for u in (1e-12, 0.25))
    assert sum(logged(lenient, "delays")) < sum(logged(strict, "delays"))
