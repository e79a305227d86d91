"""The response of a chain of masses and springs at several frequencies: one analysis, and a refactorization each."""

import numpy as np
import scipy.sparse
import sluice

n = 200
stiffness = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n), format="csr")
mass = scipy.sparse.identity(n, format="csr")
force = np.zeros(n)
force[0] = 1

print("at rest:", sluice.spsolve(stiffness, force)[0])

lu = sluice.splu(stiffness.astype(complex))
for omega in (0.5, 1.0, 1.5):
    a = stiffness + (0.02j * omega - omega**2) * mass
    lu.refactor(a)
    x = lu.solve(force)
    print(f"omega {omega}: amplitude {abs(x[0]):.3f}, backward error {lu.statistics['componentwise_error']:.1e}")
    assert np.allclose(a @ x, force)
