"""The plug-in inside PETSc, petsc4py, SLEPc and DOLFINx. `scripts/test-plugins` installs them, and sets these:

SLUICE_PETSC_PLUGIN    the plug-in, if it is not that of the build
SLUICE_PETSC_PYTHON    a Python whose petsc4py uses the same PETSc
"""

import os
import subprocess
from pathlib import Path

import pytest
from program import BUILD, ROOT

HERE = Path(__file__).parent
PLUGIN = Path(os.environ.get("SLUICE_PETSC_PLUGIN", BUILD / "lib" / "libsluice_petsc.so"))
PYTHON = os.environ.get("SLUICE_PETSC_PYTHON")
ENVIRONMENT = {
    "PETSC_OPTIONS": f"-dll_append {PLUGIN}",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the plug-in for PETSc was not built")


def launch(ranks, *command, succeeds=True, **environment):
    command = ["mpiexec", "--bind-to", "none", "-n", str(ranks), *command]
    done = subprocess.run(
        command, env=os.environ | ENVIRONMENT | environment, capture_output=True, text=True, timeout=600
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def python_with(module):
    if PYTHON is None:
        pytest.skip("SLUICE_PETSC_PYTHON is not set")
    if subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode != 0:
        pytest.skip(f"SLUICE_PETSC_PYTHON has no {module}")
    return PYTHON


def compile_user(**environment):
    def pkg_config(flag):
        return subprocess.check_output(["pkg-config", flag, "PETSc"], text=True, env=os.environ | environment).split()

    search = f"-Wl,-rpath,{pkg_config('--variable=libdir')[0]}"
    subprocess.run(["mpicc", HERE / "user.c", *pkg_config("--cflags"), *pkg_config("--libs"), search], check=True)
    return ["./a.out", "-pc_type", "lu", "-pc_factor_mat_solver_type", "sluice"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_program_in_c(ranks):
    output = launch(ranks, *compile_user(), "-malloc_debug", "-malloc_dump", "-log_view", "-help")
    assert "package used to perform factorization: sluice" in output
    assert "sluice: form lu" in output
    assert "-mat_sluice_pivot_threshold" in output
    assert "Total space allocated" not in output


def test_another_petsc_is_refused():
    other = os.environ.get("SLUICE_OTHER_PETSC")
    if other is None:
        pytest.skip("SLUICE_OTHER_PETSC does not name the folder of another build of PETSc")
    program = compile_user(PKG_CONFIG_PATH=f"{other}/lib/pkgconfig")
    for command in program, [python_with("petsc4py"), "-c", "from petsc4py import PETSc"]:
        assert "the plug-in was built for another PETSc" in launch(1, *command, succeeds=False, PETSC_DIR=other)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_petsc4py(ranks):
    trials = HERE / "trials.py"
    output = launch(ranks, python_with("petsc4py.PETSc"), trials)
    assert output.count("passed trial_") == trials.read_text().count("\ndef trial_")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    ("job", "module"), [("elasticity:5", "basix.ufl"), ("stokes:5", "basix.ufl"), ("slicing:10", "slepc4py.SLEPc")]
)
def test_whole_jobs_give_their_exact_answers(job, module, ranks):
    assert f"| {job}" in launch(ranks, python_with(module), ROOT / "scripts/bench/petsc_jobs.py", job)
