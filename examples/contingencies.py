"""The N-1 contingencies of a power grid: the flows of its linear model, with each line out of service in turn."""

import warnings

import numpy as np
import scipy.sparse
import sluice
from scipy.linalg import LinAlgWarning

# A mesh of buses, and one more that hangs on a single line. Bus 0 balances the grid, and has the angle 0.
mesh = np.arange(15 * 15).reshape(15, 15)
first = np.concatenate([mesh[:-1].ravel(), mesh[:, :-1].ravel(), [mesh.size - 1]])
second = np.concatenate([mesh[1:].ravel(), mesh[:, 1:].ravel(), [mesh.size]])
lines = np.arange(len(first))
incidence = scipy.sparse.csr_array((np.repeat([1.0, -1.0], len(lines)), (np.tile(lines, 2), np.r_[first, second])))[
    :, 1:
]
random = np.random.default_rng(1)
susceptances = random.uniform(5, 15, len(lines))
injections = random.normal(0, 0.1, incidence.shape[1])

# Each entry of the matrix is linear in the susceptances. A line that is out leaves zeros in the pattern.
pattern = scipy.sparse.csr_array(incidence.T @ incidence)
entries = pattern.tocoo()
share_of_line = incidence[:, entries.row] * incidence[:, entries.col]
in_service = susceptances * (1 - np.eye(len(lines)))

warnings.simplefilter("ignore", LinAlgWarning)  # The failures are looked at below.
batch = sluice.splu_batch(pattern, in_service @ share_of_line)
angles = batch.solve(np.tile(injections, (len(lines), 1)))
flows = in_service * (angles @ incidence.T)

for line, cause in batch.failures.items():
    print(f"without line {line}, the grid falls apart: {cause}")
outage, worst = np.unravel_index(np.nanargmax(abs(flows)), flows.shape)
print(f"the largest flow is {abs(flows[outage, worst]):.3f}, on line {worst} without line {outage}")
assert list(batch.failures) == [lines[-1]] and np.allclose(flows[:-1] @ incidence, injections)
