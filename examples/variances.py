"""A Gaussian field on a grid, given by its precision matrix: its variances, some covariances, and samples."""

import numpy as np
import scipy.sparse
import sluice

side = 30
line = scipy.sparse.diags([-1.0, 2.1, -1.0], [-1, 0, 1], shape=(side, side))
root = scipy.sparse.kronsum(line, line)
precision = root @ root
lu = sluice.splu(precision, form="cholesky")

variances = lu.selected_inverse().diagonal()
print(f"the variances go from {variances.min():.3f} at a corner to {variances.max():.3f} in the middle")

sensors = np.arange(0, side**2, 97)
covariances = lu.solve(scipy.sparse.identity(side**2, format="csc")[:, sensors], rows=sensors)
samples = lu.solve_half(np.random.default_rng(0).normal(size=(side**2, 2000)), trans="H")

exact = np.linalg.inv(precision.toarray())
assert np.allclose(variances, exact.diagonal()) and np.allclose(covariances, exact[np.ix_(sensors, sensors)])
assert np.allclose(samples.var(axis=1), variances, rtol=0.2)
