"""Optimization under partial differential equations, by finite differences. Sizes count the points along an edge."""

from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
from casadi import exp, sqrt, sum1, sumsqr

from .model import Model, constant


def differences(size: int, dimensions: int) -> list[Any]:
    """For each axis, the differences along the edges of a grid whose boundary values are zero."""
    line = sp.eye(size + 1, size) - sp.eye(size + 1, size, -1)
    factors = [[line if k == axis else sp.eye(size) for k in range(dimensions)] for axis in range(dimensions)]
    return [reduce(lambda a, b: sp.kron(a, b, "csr"), each) for each in factors]


def laplacian(size: int, dimensions: int) -> Any:
    """The negative Laplacian, times the square of the mesh width."""
    return sum(d.T @ d for d in differences(size, dimensions))


def bump(size: int, dimensions: int, waves: int = 1) -> Any:
    line = np.sin(waves * np.pi * np.arange(1, size + 1) / (size + 1))
    return reduce(np.kron, [line] * dimensions)


def heating(size: int, dimensions: int = 2) -> Model:
    """Bounded sources bring a temperature near a target."""
    m, n = Model(), size**dimensions
    y, u = m.unknown(n), m.unknown(n, 0, -30, 30)
    m.require(constant(laplacian(size, dimensions)) @ y - u / (size + 1) ** 2)
    m.objective = (sumsqr(y - bump(size, dimensions, 2)) + 1e-4 * sumsqr(u)) / size
    return m


def heating_3d(size: int) -> Model:
    return heating(size, 3)


def ignition(size: int, dimensions: int = 2) -> Model:
    """Controls a reaction whose heat grows exponentially, under a bound on the temperature."""
    m, n = Model(), size**dimensions
    y, u = m.unknown(n, 0, high=0.8), m.unknown(n, 0, -20, 20)
    m.require(constant(laplacian(size, dimensions)) @ y - (2 * exp(y) + u) / (size + 1) ** 2)
    m.objective = (sumsqr(y - 1.2 * bump(size, dimensions)) + 1e-3 * sumsqr(u)) / size
    return m


def ignition_3d(size: int) -> Model:
    return ignition(size, 3)


def conductivity(size: int) -> Model:
    """Recovers a conductivity from temperatures."""
    m, n = Model(), size**2
    gradient = sp.vstack(differences(size, 2))
    y, logarithm = m.unknown(n), m.unknown(n, 0, -2, 2)
    on_edges = exp(constant(abs(gradient) / 2) @ logarithm)
    m.require(constant(gradient.T) @ (on_edges * (constant(gradient) @ y)) - 20 / (size + 1) ** 2)
    measured = bump(size, 2) * (1.3 + 0.2 * bump(size, 2, 2))
    m.objective = sumsqr(y - measured) / size + 1e-4 * size * sumsqr(constant(gradient) @ logarithm)
    return m


def burgers(size: int) -> Model:
    """Damps a viscous shock, with all time steps at once."""
    m, n, h = Model(), size**2, 1 / (size + 1)
    y, u = m.unknown(n), m.unknown(n, 0, -1, 1)
    in_time = sp.kron(sp.eye(size) - sp.eye(size, k=-1), sp.eye(size))
    slope = sp.kron(sp.eye(size), sp.eye(size, k=1) - sp.eye(size, k=-1)) / 2
    viscosity = sp.kron(sp.eye(size), laplacian(size, 1)) * 0.02 / h
    initial = np.concatenate([bump(size, 1, 2), np.zeros(n - size)])
    m.require(constant(in_time + viscosity) @ y + constant(slope) @ (y**2 / 2) - h * u - initial)
    m.objective = (sumsqr(y) + 0.05 * sumsqr(u)) / size
    return m


def boundary_heating(size: int) -> Model:
    """Heats a plate from one edge, under a bound on its temperature."""
    m = Model()
    y, u = m.unknown(size**2, 0, high=0.7), m.unknown(size, 0.5, 0, 2)
    m.require(constant(laplacian(size, 2)) @ y - constant(sp.eye(size**2, size)) @ u)
    m.objective = sumsqr(y - 0.5) / size + 0.01 * sumsqr(u)
    return m


def membrane(size: int) -> Model:
    """A membrane over an obstacle. It has only bounds, so its matrix is definite."""
    m = Model()
    y = m.unknown(size**2, 1, bump(size, 2, 3) * bump(size, 2) - 0.3)
    slopes = constant(sp.vstack(differences(size, 2)) * (size + 1)) @ y
    m.objective = sum1(sqrt(1 + slopes**2)) / size
    return m


def stirring(size: int) -> Model:
    """Bounded forces drive a Stokes flow on a staggered grid towards a target. The pressure's level is free."""
    m = Model()
    line = sp.eye(size - 1, size, 1) - sp.eye(size - 1, size)
    gradient = sp.vstack([sp.kron(line, sp.eye(size)), sp.kron(sp.eye(size), line)])
    short, long = laplacian(size - 1, 1), laplacian(size, 1)
    viscosity = sp.block_diag([sp.kronsum(long, short), sp.kronsum(short, long)])
    faces = gradient.shape[0]
    v, p, force = m.unknown(faces), m.unknown(size**2), m.unknown(faces, 0, -40, 40)
    m.require(constant(viscosity) @ v + constant(gradient / size) @ p - force / size**2)
    m.require(constant(gradient.T.tocsr()[1:]) @ v)
    m.require(p[0])
    whirl = np.concatenate(
        [np.kron(bump(size - 1, 1), bump(size, 1, 2)), -np.kron(bump(size, 1, 2), bump(size - 1, 1))]
    )
    m.objective = (sumsqr(v - whirl) + 1e-5 * sumsqr(force)) / size
    return m
