"""What the shared library and its headers show to other programs."""

import re
import subprocess

from program import BUILD, ROOT

INCLUDE = ROOT / "solver/bindings/include"
LIBRARY = BUILD / "lib/libsluice.so"


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def exported() -> dict[str, str]:
    """The version of each symbol."""
    lines = output_of("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", LIBRARY).splitlines()
    return dict(line.split("@@") for line in lines if not line.startswith("SLUICE_"))


def c_functions(text: str) -> set[str]:
    return set(re.findall(r"\b(sluice_\w+)\(", text))


def test_the_soname_promises_the_c_interface_and_cxx_symbols_name_their_release() -> None:
    assert "[libsluice.so.1]" in output_of("readelf", "--dynamic", LIBRARY)
    release = re.findall(r"\d+\.\d+", output_of(BUILD / "bin/sluice", "--version"))[0]
    for name, version in exported().items():
        assert version == ("SLUICE_C_1" if name.startswith("sluice_") else f"SLUICE_CXX_{release}"), name
    promise = ROOT / "tests/solver/bindings/abi_1.c"
    output_of("cc", "-std=c11", "-fsyntax-only", "-I", INCLUDE, promise)
    assert c_functions(promise.read_text()) <= exported().keys()


def test_the_fortran_module_has_all_of_the_c_interface() -> None:
    header, module = ((INCLUDE / "sluice" / name).read_text() for name in ("sluice.h", "sluice.f90"))
    assert c_functions(module) - {"sluice_progress"} == c_functions(header)
    constant = r"(sluice_\w+) = (\d+)"
    assert sorted(re.findall(constant, module)) == sorted(re.findall(constant, header.lower()))


def test_the_library_exports_its_interface_and_nothing_else() -> None:
    names = exported()
    declared = c_functions((INCLUDE / "sluice/sluice.h").read_text())
    assert {name for name in names if name.startswith("sluice_")} == declared
    public = (
        "(Batch|Distributed)?Solver<|Schur<|RankPool|Error|runtime::|runtime_config|is_worth_starting_gpus|cpu_kernels"
    )
    public += "|stored_matrix_type"
    allowed = re.compile(rf"(typeinfo for |typeinfo name for )?sluice(_|::({public}))")
    assert [name for name in names if not allowed.match(name) or "Implementation" in name] == []


def test_nothing_is_loaded_from_the_current_folder() -> None:
    for path in [BUILD / "bin/sluice", *BUILD.glob("lib/*.so"), *BUILD.glob("python/sluice/*.so")]:
        text = subprocess.run(["readelf", "--dynamic", path], capture_output=True, text=True, check=True).stdout
        for folders in re.findall(r"r(?:un)?path: \[(.*)\]", text):
            assert "" not in folders.split(":"), path


def test_the_main_header_includes_only_the_standard_library() -> None:
    include = ROOT / "solver" / "include"
    command = ["c++", "-std=c++20", "-M", "-MG", "-nostdinc", "-I", include, include / "sluice" / "sluice.hpp"]
    headers = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[1:]
    assert [name for name in headers if not re.fullmatch(r"[a-z_]+|\\|.*/include/sluice/\w+\.hpp", name)] == []
