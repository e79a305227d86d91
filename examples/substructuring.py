"""A plate in two halves. Each is condensed on the seam, the seam is solved, and each half then recovers its inside."""

import numpy as np
import scipy.sparse
import sluice

side = 30
held = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side), format="lil")
free = held.copy()
free[0, 0] = 1  # The seam is the first line of each half.
share = np.ones(side)
share[0] = 0.5  # Each half has half of what lies along the seam.
half = scipy.sparse.kron(free, scipy.sparse.identity(side)) + scipy.sparse.kron(scipy.sparse.diags(share), held)
seam = np.arange(side)

stiffnesses = [half, 3 * half]
load = np.kron(share, np.ones(side))
parts = [sluice.schur(stiffness, seam) for stiffness in stiffnesses]
on_seam = np.linalg.solve(sum(part.matrix for part in parts), sum(part.condense(load) for part in parts))
solutions = [part.expand(load, on_seam) for part in parts]
print(f"the middle of the seam sinks by {on_seam[side // 2]:.3f}")

# Inside each half the forces balance, and on the seam those of the halves cancel.
soft, stiff = (stiffness @ x - load for stiffness, x in zip(stiffnesses, solutions, strict=True))
assert np.allclose(soft[side:], 0) and np.allclose(stiff[side:], 0) and np.allclose(soft[seam], -stiff[seam])
