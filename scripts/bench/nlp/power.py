"""Optimal power flow on random planar grids. Sizes count buses."""

import numpy as np
import scipy.sparse as sp
from casadi import cos, dot, sin, sumsqr
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from .model import Expression, Model, constant


class Grid:
    """The shortest tree through random points, and a fifth of the other lines of their triangulation."""

    def __init__(self, buses: int) -> None:
        random = np.random.default_rng(buses)
        points = random.random((buses, 2))
        triangles = Delaunay(points).simplices
        lines = np.unique(np.sort(np.vstack([triangles[:, :2], triangles[:, 1:], triangles[:, ::2]])), axis=0)
        lengths = np.linalg.norm(points[lines[:, 0]] - points[lines[:, 1]], axis=1)
        tree = minimum_spanning_tree(sp.csr_matrix((lengths, lines.T), (buses, buses)))
        lines = np.unique(
            np.sort(np.vstack([np.transpose(tree.nonzero()), lines[random.random(len(lines)) < 0.2]])), axis=0
        )
        identity = sp.eye(buses, format="csr")
        self.buses, self.lines, self.plants = buses, len(lines), len(range(0, buses, 5))
        self.ends = [constant(identity[lines[:, end]]) for end in (0, 1)]
        self.sites = constant(identity[::5].T)
        self.susceptance = random.uniform(15, 40, self.lines)
        self.conductance = self.susceptance * random.uniform(0.1, 0.3, self.lines)
        self.load = random.uniform(0.05, 0.25, buses)
        self.price = random.uniform(1, 3, self.plants)

    def dispatch(self, m: Model) -> Expression:
        """Adds the plants' output, and its cost."""
        output = m.unknown(self.plants, 0.75, 0, 2)
        m.objective += dot(self.price, output) + 0.3 * sumsqr(output)
        return output

    def balance(
        self, m: Model, load: float, squares: Expression, real: Expression, imaginary: Expression
    ) -> Expression:
        """Adds the laws of alternating current, given |V|^2 at the buses and V conj(V') along the lines."""
        output = self.dispatch(m)
        active = self.sites @ output - load * self.load
        reactive = self.sites @ m.unknown(self.plants, 0, -1.5, 1.5) - 0.3 * load * self.load
        for end, across in zip(self.ends, (imaginary, -imaginary), strict=True):
            along = end @ squares - real
            p = self.conductance * along + self.susceptance * across
            q = self.susceptance * along - self.conductance * across
            m.require(p**2 + q**2, -np.inf, 1.5**2)
            active, reactive = active - end.T @ p, reactive - end.T @ q
        m.require(active)
        m.require(reactive)
        return output

    def in_polar_form(self, m: Model, load: float = 1) -> Expression:
        voltage, angle = m.unknown(self.buses, 1, 0.94, 1.06), m.unknown(self.buses)
        m.require(angle[0])
        first, second = self.ends
        product, turn = (first @ voltage) * (second @ voltage), (first - second) @ angle
        return self.balance(m, load, voltage**2, product * cos(turn), product * sin(turn))


def polar_flow(size: int) -> Model:
    m = Model()
    Grid(size).in_polar_form(m)
    return m


def cartesian_flow(size: int) -> Model:
    m, grid = Model(), Grid(size)
    e, f = m.unknown(size, 1), m.unknown(size)
    m.require(f[0])
    m.require(e**2 + f**2, 0.94**2, 1.06**2)
    (e1, e2), (f1, f2) = ([end @ part for end in grid.ends] for part in (e, f))
    grid.balance(m, 1, e**2 + f**2, e1 * e2 + f1 * f2, f1 * e2 - e1 * f2)
    return m


def linear_flow(size: int) -> Model:
    """The direct-current approximation, which is a convex quadratic program."""
    m, grid = Model(), Grid(size)
    angle, along = m.unknown(size), grid.ends[0] - grid.ends[1]
    flow = grid.susceptance * (along @ angle)
    m.require(angle[0])
    m.require(flow, -1.5, 1.5)
    m.require(grid.sites @ grid.dispatch(m) - grid.load - along.T @ flow)
    return m


def daily_flow(size: int) -> Model:
    """Six periods, between which the plants can change their output only so much."""
    m, grid = Model(), Grid(size)
    outputs = [grid.in_polar_form(m, load) for load in (0.7, 0.85, 1, 1.1, 0.95, 0.8)]
    for k in range(1, len(outputs)):
        m.require(outputs[k] - outputs[k - 1], -0.2, 0.2)
    return m
