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


@pytest.mark.parametrize("job", ["solves", "parts_of_the_world", "one_triangle", "errors_reach_all_ranks", "from_c"])
def test_on_three_ranks(job, tmp_path):
    command = ["mpirun", "-np", "3", sys.executable, "-m", "mpi4py", Path(__file__).with_name("on_ranks.py"), job]
    done = subprocess.run(command, env=ENV | PATHS, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_a_communicator_without_a_running_mpi_is_refused():
    call = "import numpy, sluice; sluice._core.Solver(numpy.empty(0), {}, 0)"
    done = subprocess.run([sys.executable, "-c", call], env=ENV | PATHS, capture_output=True, text=True)
    assert "ValueError: MPI is not running" in done.stderr
