"""Small matrices that between them reach every method and form, and judges of answers."""

import numpy as np
import scipy.sparse as sp


def grid(side, dimensions=2, floating=False):
    """A Laplacian. A floating one has no boundary condition."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side), format="lil")
    if floating:
        line[0, 0] = line[-1, -1] = 1
    a = line
    for _ in range(dimensions - 1):
        a = sp.kronsum(a, line)
    return sp.csr_array(a)


def shaken(a, seed=0, imaginary=False):
    """The same pattern, with values that are not symmetric."""
    a, random = sp.csr_array(a, copy=True), np.random.default_rng(seed)
    noise = random.uniform(-0.2, 0.2, a.nnz)
    a.data = a.data * (1 + noise * (1 + 1j if imaginary else 1))
    return a


def enclosed_flow(side):
    """Stokes on a staggered grid in a closed box, which leaves the pressure free by a constant."""
    step = sp.diags([-1.0, 1.0], [0, 1], shape=(side - 1, side))
    gradient = sp.vstack([sp.kron(sp.identity(side), step), sp.kron(step, sp.identity(side))]) / 3
    viscous = sp.block_diag(
        [sp.kronsum(grid(side - 1, 1), grid(side, 1)), sp.kronsum(grid(side, 1), grid(side - 1, 1))]
    )
    return sp.csr_array(sp.bmat([[viscous, gradient], [gradient.T, None]]))


def specimen(name):
    """A regular matrix, and the settings for it."""
    cube = grid(7, 3)
    twist = sp.triu(shaken(cube), 1)
    random = np.random.default_rng(1)
    match name:
        case "cholesky":
            return cube, {}
        case "lu":
            return shaken(cube), {}
        case "complex lu":
            return shaken(cube, imaginary=True)[random.permutation(343)], {"block_size": 16}
        case "hermitian":
            return sp.csr_array(cube + 2 * sp.identity(343) + 0.3j * (twist - twist.T)), {"form": "cholesky"}
        case "hermitian pairs":
            return sp.csr_array(sp.bmat([[None, twist + 1j * cube], [twist.T - 1j * cube, None]])), {"form": "ldl"}
        case "complex symmetric":
            return sp.csr_array(cube - (3 + 0.5j) * sp.identity(343)), {"form": "ldl", "block_size": 16}
        case "saddle point":
            return enclosed_flow(9)[:-1, :-1], {"form": "ldl"}
        case "badly scaled":
            rows, cols = (sp.diags(10.0 ** random.integers(-3, 4, 343)) for _ in range(2))
            return sp.csr_array(rows @ shaken(cube) @ cols), {}
        case "columns":
            return shaken(grid(200, 1)), {}
        case "reducible columns":
            blocks = sp.block_diag([shaken(grid(5, 1), seed) for seed in range(40)])
            coupled = blocks + sp.triu(sp.random(200, 200, 0.01, random_state=1), 5)
            return sp.csr_array(coupled)[random.permutation(200)], {}
        case "segments":
            coupling = sp.random(343, 100, 0.01, random_state=2)
            return sp.csr_array(sp.bmat([[shaken(cube), coupling], [None, shaken(grid(100, 1))]])), {}
        case "mixed":
            return cube, {"precision": "mixed"}
    raise ValueError(name)


SPECIMENS = [
    "cholesky",
    "lu",
    "complex lu",
    "hermitian",
    "hermitian pairs",
    "complex symmetric",
    "saddle point",
    "badly scaled",
    "columns",
    "reducible columns",
    "segments",
    "mixed",
]


def operated(a, trans):
    return {"N": a, "T": a.T, "H": a.conj().T}[trans]


def distance(found, expected):
    assert found.shape == expected.shape
    return abs(found - expected).max() / abs(expected).max()


def backward_error(a, x, b):
    return (abs(b - a @ x) / (abs(a) @ abs(x) + abs(b) + 1e-300)).max()
