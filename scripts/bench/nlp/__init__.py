"""Nonlinear programs for trying Ipopt's linear solvers, modelled in CasADi."""

from collections.abc import Callable

from . import awkward, control, pde, power
from .model import Model

# Each problem, with a size that takes a fraction of a second and one for the benchmark.
_SIZES: dict[Callable[[int], Model], tuple[int, int]] = {
    control.oscillator: (200, 10000),
    control.quickest_stop: (100, 2000),
    control.swing_up: (100, 4000),
    control.rocket: (100, 2000),
    control.reactor: (100, 4000),
    control.detour: (100, 2000),
    control.fishery: (200, 5000),
    control.springs: (20, 1500),
    pde.heating: (20, 250),
    pde.heating_3d: (8, 24),
    pde.ignition: (20, 200),
    pde.ignition_3d: (8, 20),
    pde.conductivity: (16, 100),
    pde.burgers: (20, 200),
    pde.boundary_heating: (20, 150),
    pde.membrane: (20, 150),
    pde.stirring: (12, 80),
    power.polar_flow: (100, 5000),
    power.cartesian_flow: (100, 3000),
    power.linear_flow: (300, 10000),
    power.daily_flow: (30, 2500),
    awkward.repeated_constraints: (50, 5000),
    awkward.transport: (12, 100),
    awkward.network_flow: (12, 100),
    awkward.complementarity: (50, 5000),
    awkward.flat_start: (50, 5000),
    awkward.idle_unknowns: (100, 10000),
    awkward.wide_scales: (50, 5000),
    awkward.valley: (100, 10000),
    awkward.hanging_chain: (40, 500),
    awkward.lowest_mode: (12, 60),
    awkward.two_phases: (16, 100),
    awkward.charges: (12, 60),
    awkward.concave: (100, 5000),
    awkward.buckling: (100, 3000),
}
PROBLEMS = {problem.__name__: problem for problem in _SIZES}


def make(name: str, large: bool = False) -> Model:
    problem = PROBLEMS[name]
    return problem(_SIZES[problem][large])
