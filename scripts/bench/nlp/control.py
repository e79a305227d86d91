"""Optimal control by the trapezoidal rule, which gives long and narrow KKT matrices. Sizes count time steps."""

import numpy as np
from casadi import cos, exp, sin, sum1, sumsqr

from .model import Expression, Model


def follow(model: Model, step: Expression, *laws: tuple[Expression, Expression, float | None, float | None]) -> None:
    """Each law is a state, its rate of change, and its first and last value, which None leaves free."""
    for state, rate, first, last in laws:
        model.require(state[1:] - state[:-1] - step * (rate[1:] + rate[:-1]) / 2)
        for end, value in ((state[0], first), (state[-1], last)):
            if value is not None:
                model.require(end - value)


def oscillator(size: int) -> Model:
    """Calms Van der Pol's oscillator with a bounded force."""
    m = Model()
    x, v, u = m.unknown(size, low=-0.25), m.unknown(size), m.unknown(size, low=-1, high=1)
    follow(m, 10 / size, (x, v, 1, None), (v, (1 - x**2) * v - x + u, 0, None))
    m.objective = (sumsqr(x) + sumsqr(v) + sumsqr(u)) * 10 / size
    return m


def quickest_stop(size: int) -> Model:
    """Moves a unit mass by a unit length in the least time: full thrust, then full braking."""
    m = Model()
    x, v, u = m.unknown(size + 1, np.linspace(0, 1, size + 1)), m.unknown(size + 1, 0.5), m.unknown(size, 0, -1, 1)
    time = m.unknown(1, 3, 0.1)
    follow(m, time / size, (x, v, 0, 1))
    m.require(v[1:] - v[:-1] - time / size * u)
    m.require(v[[0, size]])
    m.objective, m.minimum = time, 2 if size % 2 == 0 else None
    return m


def swing_up(size: int) -> Model:
    """Raises a pendulum with a torque that is too weak to lift it."""
    m = Model()
    angle, rate, u = m.unknown(size, np.linspace(0, np.pi, size)), m.unknown(size), m.unknown(size, 0, -0.8, 0.8)
    follow(m, 8 / size, (angle, rate, 0, np.pi), (rate, u - sin(angle) - 0.05 * rate, 0, 0))
    m.objective = sumsqr(u) * 8 / size
    return m


def rocket(size: int) -> Model:
    """The highest ascent through an atmosphere, which has a singular arc and a free final time."""
    m = Model()
    height, speed = m.unknown(size, 1, 1), m.unknown(size, 0.05, 0)
    mass, thrust = m.unknown(size, np.linspace(1, 0.6, size), 0.6, 1), m.unknown(size, 1.5, 0, 3.5)
    time = m.unknown(1, 0.2, 0.01)
    acceleration = (thrust - 300 * speed**2 * exp(500 * (1 - height))) / mass - height**-2
    follow(m, time / size, (height, speed, 1, None), (speed, acceleration, 0, None), (mass, -2 * thrust, 1, 0.6))
    m.objective = -100 * height[-1]
    return m


def reactor(size: int) -> Model:
    """The temperatures that yield most of the middle product of two reactions in a row."""
    m = Model()
    a, b, heat = m.unknown(size, 0.5, 0), m.unknown(size, 0.5, 0), m.unknown(size, 340, 298, 398)
    first, second = 4e3 * exp(-2500 / heat) * a**2, 6.2e5 * exp(-5000 / heat) * b
    follow(m, 1 / size, (a, -first, 1, None), (b, first - second, 0, None))
    m.objective = -b[-1]
    return m


def detour(size: int) -> Model:
    """Steers a car around a disc, which is a nonconvex constraint on its path."""
    m = Model()
    x, y, heading = m.unknown(size, np.linspace(0, 4, size)), m.unknown(size, 0.5), m.unknown(size)
    speed, turn = m.unknown(size, 1, 0, 2), m.unknown(size, 0, -2, 2)
    laws = (x, speed * cos(heading), 0, 4), (y, speed * sin(heading), 0, 0), (heading, turn, 0, 0)
    follow(m, 4 / size, *laws)
    m.require((x - 2) ** 2 + (y + 0.3) ** 2, 1, np.inf)
    m.objective = (sumsqr(speed) + sumsqr(turn)) * 4 / size
    return m


def fishery(size: int) -> Model:
    """Steers predators and prey to their balance by fishing."""
    m = Model()
    prey, hunters, u = m.unknown(size, 1, 0), m.unknown(size, 1, 0), m.unknown(size, 0.3, 0, 1)
    laws = (prey, prey * (1 - hunters - 0.4 * u), 0.5, None), (hunters, hunters * (prey - 1 - 0.2 * u), 0.7, None)
    follow(m, 12 / size, *laws)
    m.objective = (sumsqr(prey - 1) + sumsqr(hunters - 1)) * 12 / size
    return m


def springs(size: int) -> Model:
    """Calms a row of 20 masses on hardening springs by forces at its ends."""
    m, masses = Model(), 20
    x, v = [m.unknown(size) for _ in range(masses)], [m.unknown(size) for _ in range(masses)]
    push = {end: m.unknown(size, 0, -0.5, 0.5) for end in (0, masses - 1)}
    tension = [(right - left) + (right - left) ** 3 for left, right in zip([0, *x], [*x, 0], strict=True)]
    for k in range(masses):
        force = tension[k + 1] - tension[k] + push.get(k, 0)
        follow(m, 10 / size, (x[k], v[k], np.sin(np.pi * (k + 1) / 7) / 2, None), (v[k], force, 0, None))
    m.objective = sum(sum1(part**2) for part in [*x, *v, *push.values()]) * 10 / size
    return m
