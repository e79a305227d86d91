"""PyTorch's tensors and derivatives, on the CPU and on a GPU."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import sluice
from program import BUILD, ROOT

torch = pytest.importorskip("torch", reason="there is no PyTorch; scripts/test-plugins torch brings one")
import sluice.torch  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CS. tensor support|invariant checks)")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
ORDER = 6


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(0)
    return request.param


@pytest.fixture(params=[torch.float64, torch.complex128], ids=["real", "complex"])
def dtype(request):
    return request.param


def dense_matrix(device, dtype, order=ORDER):
    """It has zeros on its diagonal, so that it needs pivots."""
    sparse = torch.randn(order, order, dtype=dtype) * (torch.rand(order, order) < 2 / order)
    return (sparse + 5 * torch.eye(order).roll(1, 0)).to(device)


def leaf(tensor):
    return tensor.detach().clone().requires_grad_()


@pytest.mark.parametrize("layout", ["to_sparse_csr", "to_sparse_csc", "to_sparse"])
def test_splu_takes_and_gives_tensors(device, dtype, layout):
    a = dense_matrix(device, dtype, 50)
    b = torch.randn(50, 3, dtype=torch.complex128, device=device)
    lu = sluice.splu(getattr(a, layout)())
    assert lu.statistics["gpu_flop_share"] == (device == "cuda")
    wide = a.to(b.dtype)
    torch.testing.assert_close(lu.solve(b), torch.linalg.solve(wide, b))
    torch.testing.assert_close(lu.solve(b[:, 1].conj(), "H"), torch.linalg.solve(wide.mH, b[:, 1].conj()))
    torch.testing.assert_close(lu.apply(b.cpu().numpy(), "T"), torch.linalg.solve(wide.T, b))
    torch.testing.assert_close(sluice.spsolve(getattr(a, layout)(), b), torch.linalg.solve(wide, b))
    np.testing.assert_allclose(lu.solve(scipy.sparse.eye(50)).toarray(), a.inverse().cpu(), atol=1e-13)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(lu)).solve(b.cpu()), lu.solve(b).cpu(), atol=1e-13)
    for other in (2 * a, a.T):
        lu.refactor(getattr(other, layout)())
        torch.testing.assert_close(lu.solve(b), torch.linalg.solve(other.to(b.dtype), b))


def test_dense_tensors_on_the_cpu_count_as_numpy_arrays():
    x = sluice.spsolve(2 * torch.eye(3, dtype=torch.float64), torch.ones(3))
    assert isinstance(x, np.ndarray) and x.tolist() == [0.5] * 3


@pytest.mark.parametrize("layout", ["to_sparse_csr", "to_sparse_csc"])
@pytest.mark.parametrize(("systems", "columns"), [((), ()), ((), (2,)), ((3,), ()), ((2,), (2,))])
def test_gradcheck(device, dtype, layout, systems, columns):
    pattern = getattr(dense_matrix(device, dtype), layout)()
    values = leaf(pattern.values() + 0.1 * torch.randn(*systems, pattern.values().numel(), device=device))
    b = leaf(torch.randn(*systems, ORDER, *columns, dtype=dtype, device=device))
    solver = sluice.torch.Solver(pattern)
    assert torch.autograd.gradcheck(solver, (values, b))
    assert torch.autograd.gradgradcheck(solver, (values, b), fast_mode=True)


@pytest.mark.parametrize("symmetry", ["symmetric", "hermitian"])
def test_gradcheck_with_one_triangle(device, dtype, symmetry):
    pattern = (dense_matrix(device, dtype).tril(-1) + 9 * torch.eye(ORDER, device=device)).to_sparse_csr()
    b = leaf(torch.randn(ORDER, dtype=dtype, device=device))
    assert torch.autograd.gradcheck(sluice.torch.Solver(pattern, symmetry=symmetry), (leaf(pattern.values()), b))


@pytest.mark.parametrize(
    ("layout", "batched"), [("to_sparse", False), ("to_sparse_csr", False), ("to_sparse_csr", True)]
)
def test_derivatives_reach_a_sparse_tensor_as_they_reach_a_dense_one(device, dtype, layout, batched):
    a = dense_matrix(device, dtype)
    a = torch.stack([a, 2 * a]) if batched else a
    b = torch.randn(*a.shape[:-1], 2, dtype=dtype, device=device)
    ours, theirs = leaf(getattr(a, layout)()), leaf(a)
    sluice.torch.solve(ours, b).abs().square().sum().backward()
    torch.linalg.solve(theirs, b).abs().square().sum().backward()
    torch.testing.assert_close(ours.grad.to_dense(), theirs.grad * (a != 0))


def test_each_result_keeps_its_factors_and_the_backward_pass_makes_none(device, monkeypatch):
    a = dense_matrix(device, torch.float64)
    pattern = a.to_sparse_csr()
    solver, b = sluice.torch.Solver(pattern), leaf(torch.ones(ORDER, dtype=a.dtype, device=device))
    total = solver(pattern.values(), b).sum() + solver(2 * pattern.values(), b).sum()
    monkeypatch.setattr(sluice.LU, "refactor", None)
    total.backward()
    torch.testing.assert_close(b.grad, 1.5 * a.inverse().sum(0))


def test_mistakes_are_named(device):
    a = dense_matrix(device, torch.float64).to_sparse_csr()
    b = torch.ones(ORDER, dtype=a.dtype, device=device)
    with pytest.raises(sluice.SingularError):
        sluice.torch.solve(a, b, values=0 * a.values())
    with pytest.raises(ValueError, match="is NaN"):
        sluice.splu(a).refactor(a * float("nan"))
    with pytest.raises(ValueError, match="b has the shape"):
        sluice.torch.solve(a, b[1:])
    with pytest.raises(TypeError, match="must be a sparse tensor"):
        sluice.torch.solve(a.to_dense(), b)
    with pytest.raises(ValueError, match="one pattern"):
        sluice.torch.solve(torch.stack([torch.eye(2), torch.eye(2).flip(0)]).to_sparse_csr(), torch.ones(2, 2))


@needs_gpu
def test_a_call_follows_the_work_on_the_callers_stream():
    a = dense_matrix("cuda", torch.float64, 50)
    lu, b = sluice.splu(a.to_sparse_csr()), torch.zeros(50, dtype=a.dtype, device="cuda")
    lu.solve(b.fill_(2))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        torch.testing.assert_close(a @ lu.solve(b.fill_(1)), b)


def test_the_example(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    subprocess.run([sys.executable, ROOT / "examples/conductivity.py"], check=True)


def test_a_solver_outlives_inference_mode_and_can_be_copied():
    a = dense_matrix("cpu", torch.float64).to_sparse_csr()
    solver, b = sluice.torch.Solver(a), torch.ones(ORDER, dtype=torch.float64)
    with torch.inference_mode():
        solver(a.values(), b)
    assert torch.autograd.gradgradcheck(lambda values: solver(values, b), leaf(a.values()))
    both = torch.stack([a.values(), 2 * a.values()])
    torch.testing.assert_close(solver(both, b), pickle.loads(pickle.dumps(solver))(both, b))


def test_a_schur_complement_of_a_tensor():
    a = torch.tensor([[2.0, 1], [4, 3]])
    assert sluice.schur(a.to_sparse_csr(), [1]).matrix == [[1]]
