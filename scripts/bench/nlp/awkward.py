"""Degenerate problems, whose KKT matrices are singular or tend to be, and nonconvex ones, which need the inertia."""

import numpy as np
import scipy.sparse as sp
from casadi import cos, dot, sqrt, sum1, sumsqr

from .model import Model, constant
from .pde import differences, laplacian


def repeated_constraints(size: int) -> Model:
    """Each constraint is there twice."""
    m = Model()
    x = m.unknown(2 * size, 0.3)
    for factor in (1, 2):
        m.require(factor * (x[:size] + x[size:] - 2))
    m.objective, m.minimum = sumsqr(x), 2 * size
    return m


def transport(size: int) -> Model:
    """A linear program with one redundant constraint and a degenerate solution: each source serves the next sink."""
    m, ones, places = Model(), np.ones((1, size)), np.arange(size)
    x = m.unknown(size**2, 1 / size, 0)
    m.require(constant(sp.vstack([sp.kron(sp.eye(size), ones), sp.kron(ones, sp.eye(size))])) @ x - 1)
    m.objective, m.minimum = dot((np.subtract.outer(places, places + 1) ** 2.0).ravel(), x), size
    return m


def network_flow(size: int) -> Model:
    """Flow through a grid. The balances of the nodes sum to zero, which rounding errors hide."""
    m, random = Model(), np.random.default_rng(size)
    line = sp.eye(size - 1, size, 1) - sp.eye(size - 1, size)
    arcs = sp.vstack([sp.kron(line, sp.eye(size)), sp.kron(sp.eye(size), line)])
    flow, supply = m.unknown(arcs.shape[0], 0, -1, 1), random.uniform(-0.5, 0.5, size**2)
    m.require(constant(arcs.T) @ flow - (supply - supply.mean()))
    m.objective = dot(random.uniform(1, 2, arcs.shape[0]), flow**2 + flow**4)
    return m


def complementarity(size: int) -> Model:
    """One of each two unknowns must be zero, so no feasible point has independent constraints."""
    m = Model()
    x, y = m.unknown(size, 1.5, 0), m.unknown(size, 0.2, 0)
    m.require(x * y, -np.inf, 0)
    m.objective, m.minimum = sumsqr(x - 2) + sumsqr(y - 1), size
    return m


def flat_start(size: int) -> Model:
    """The nearest points on circles, from their centres, where the Jacobian is zero."""
    m = Model()
    x, y = m.unknown(size), m.unknown(size)
    m.require(x**2 + y**2 - 1)
    m.objective, m.minimum = sumsqr(x - 3) + sumsqr(y - 4), 16 * size
    return m


def idle_unknowns(size: int) -> Model:
    """Only differences matter, so the minimum is not unique and the Hessian is singular."""
    m = Model()
    x = m.unknown(size, np.cos(np.arange(size)))
    gaps = x[1:] - x[:-1] - 1
    m.objective, m.minimum = sum1(gaps**2 + gaps**4), 0
    return m


def wide_scales(size: int) -> Model:
    """Unknowns whose units span twelve decades."""
    m, units = Model(), np.logspace(-6, 6, size)
    x = m.unknown(size, 3 * units, 0) / units
    m.require(x[1:] * x[:-1] - 1)
    m.objective, m.minimum = sum1(x), size if size % 2 == 0 else None
    return m


def valley(size: int) -> Model:
    """Rosenbrock's valley, many times over."""
    m = Model()
    x, y = m.unknown(size, np.linspace(-2, -1, size)), m.unknown(size, 3)
    m.objective, m.minimum = 100 * sumsqr(y - x**2) + sumsqr(1 - x), 0
    return m


def hanging_chain(size: int) -> Model:
    """Rigid links between two hooks, which start too short."""
    m, along = Model(), np.linspace(0, 1, size + 1)
    x, y = m.unknown(size + 1, along), m.unknown(size + 1, 0.4 * along * (along - 1))
    m.require(size**2 * ((x[1:] - x[:-1]) ** 2 + (y[1:] - y[:-1]) ** 2) - 1.5**2)
    for end in (x[0], y[0], x[-1] - 1, y[-1]):
        m.require(end)
    m.objective = sum1(y)
    return m


def lowest_mode(size: int) -> Model:
    """The least Rayleigh quotient of a Laplacian. Every other eigenvector is a saddle point."""
    m = Model()
    x = m.unknown(size**2, np.random.default_rng(size).uniform(-0.5, 1, size**2) / size)
    m.require(sumsqr(x) - 1)
    m.objective = (size + 1) ** 2 * dot(x, constant(laplacian(size, 2)) @ x)
    m.minimum = 8 * ((size + 1) * np.sin(np.pi / (2 * size + 2))) ** 2
    return m


def two_phases(size: int) -> Model:
    """A double well in each point of a grid, from near the hill between them."""
    m = Model()
    x = m.unknown(size**2, 0.05)
    m.objective = sumsqr(constant(sp.vstack(differences(size, 2))) @ x) + 100 / size**2 * sumsqr(x**2 - 1)
    return m


def charges(size: int) -> Model:
    """Charges that repel each other on a sphere, with a dense Hessian. Twelve make an icosahedron."""
    m, random = Model(), np.random.default_rng(size)
    axes = [m.unknown(size, random.normal(size=size) / 2) for _ in range(3)]
    first, second = (each.tolist() for each in np.triu_indices(size, 1))
    m.require(sum(axis**2 for axis in axes) - 1)
    m.objective = sum1(1 / sqrt(sum((axis[first] - axis[second]) ** 2 for axis in axes)))
    if size == 12:
        m.minimum = 30 / np.sqrt(2 - 2 / np.sqrt(5)) + 30 / np.sqrt(2 + 2 / np.sqrt(5)) + 3
    return m


def concave(size: int) -> Model:
    """A concave objective over a box with sums of neighbours bounded."""
    m = Model()
    x = m.unknown(size, 0.3, 0, 1)
    m.require(x[1:] + x[:-1], -np.inf, 1.5)
    m.objective = -sumsqr(x) - dot(2 + np.cos(np.arange(size)), x)
    return m


def buckling(size: int) -> Model:
    """A rod that is pressed beyond its critical load, from nearly straight."""
    m = Model()
    angle = m.unknown(size, 0.01 * np.cos(np.linspace(0, np.pi, size)))
    m.require(sum1(angle))
    m.objective = size / 2 * sumsqr(angle[1:] - angle[:-1]) + 15 / size * sum1(cos(angle))
    return m
