"""The solver on a communicator, from Python and from C."""

import subprocess
import sys
from pathlib import Path

import pytest
from program import BUILD, ROOT
from ranks import ENV

pytest.importorskip("mpi4py")
pytestmark = pytest.mark.skipif(
    not (BUILD / "python/sluice/libsluice_mpi.so").exists(), reason="built without MPI or the Python module"
)
PATHS = {"PYTHONPATH": f"{BUILD / 'python'}:{ROOT / 'tests/support'}", "SLUICE_BUILD": str(BUILD)}
WITH_GPUS = {name: value for name, value in ENV.items() if name != "SLUICE_NCUDA"}


def run_on_three_ranks(job, folder, env=ENV):
    command = ["mpirun", "-np", "3", sys.executable, "-m", "mpi4py", Path(__file__).with_name("on_ranks.py"), job]
    done = subprocess.run(command, env=env | PATHS, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("job", ["solves", "parts_of_the_world", "one_triangle", "errors_reach_all_ranks", "from_c"])
def test_on_three_ranks(job, tmp_path):
    run_on_three_ranks(job, tmp_path)


def test_the_ordering_by_scotch(tmp_path):
    if b"libptscotch" not in (BUILD / "lib/libsluice_mpi.so").read_bytes():
        pytest.skip("built without PT-Scotch")
    run_on_three_ranks("cut_by_scotch", tmp_path)


def test_tensors_on_the_cpu(tmp_path):
    pytest.importorskip("torch")
    run_on_three_ranks("torch_arrays", tmp_path)


def test_tensors_on_a_gpu(tmp_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    run_on_three_ranks("torch_arrays_on_a_gpu", tmp_path, WITH_GPUS)


def test_cupys_arrays(tmp_path):
    pytest.importorskip("cupy", reason="there is no CuPy, which needs a GPU")
    run_on_three_ranks("cupy_arrays", tmp_path, WITH_GPUS)


def test_a_communicator_without_a_running_mpi_is_refused():
    call = "import numpy, sluice; sluice._core.Solver(numpy.empty(0), {}, 0)"
    done = subprocess.run([sys.executable, "-c", call], env=ENV | PATHS, capture_output=True, text=True)
    assert "ValueError: MPI is not running" in done.stderr
