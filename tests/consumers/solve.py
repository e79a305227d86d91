"""Solves the Matrix Market file named on the command line for a vector of ones."""

import sys

import numpy as np
import scipy.io
import sluice

a = scipy.io.mmread(sys.argv[1])
x = sluice.spsolve(a, a @ np.ones(a.shape[0]))
print(f"Python: order {x.size}, forward error {abs(x - 1).max():.1e}")
assert abs(x - 1).max() < 1e-6
