"""A truss that nothing holds. It has six rigid motions, and can bear only loads that balance."""

import numpy as np
import scipy.sparse
import sluice

points = np.indices((8, 3, 3)).reshape(3, -1).T.astype(float)
first, second = np.nonzero(np.triu(abs(points[:, None] - points).max(axis=2) == 1))
along = points[second] - points[first]
bars = np.repeat(np.arange(len(first)), 6)
ends = np.hstack([3 * first[:, None] + np.arange(3), 3 * second[:, None] + np.arange(3)]).ravel()
stretch = scipy.sparse.csr_array((np.hstack([-along, along]).ravel(), (bars, ends)))
stiffness = stretch.T @ stretch

lu = sluice.splu(stiffness, singular="solve")
motions = lu.null_space()
print(f"rank {lu.rank} of {lu.shape[0]}: {motions.shape[1]} rigid motions")

pull = np.zeros_like(points)
pull[points[:, 0] == 0, 0], pull[points[:, 0] == 7, 0] = -1, 1
x = lu.solve(pull.ravel())
print(f"pulled at both ends, it grows by {x[-3] - x[0]:.3f}")
assert motions.shape[1] == 6 and np.allclose(stiffness @ x, pull.ravel()) and np.allclose(motions.T @ x, 0)

try:
    lu.solve(np.maximum(pull, 0).ravel())
except sluice.SingularError as error:
    print(f"pulled at one end: {error}")
else:
    raise AssertionError("a load that does not balance has no solution")
