"""Adds the licences of all that an unpacked wheel carries of other people's code.

Usage: wheel_licences.py UNPACKED_WHEEL BUILD_FOLDER

A library whose licence nobody has read yet stops the build, so that nothing under the GPL can slip in.
"""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

GCC_RUNTIME = "GPL-3.0-or-later WITH GCC-exception-3.1"  # The exception lets any program that GCC built carry it.
LICENCES = {
    "libamd": "BSD-3-Clause",
    "libbtf": "LGPL-2.1-or-later",
    "libcap": "BSD-3-Clause",
    "libfmt": "MIT",
    "libgfortran": GCC_RUNTIME,
    "libgomp": GCC_RUNTIME,
    "libhwloc": "BSD-3-Clause",
    "libmetis": "Apache-2.0",
    "libopenblas": "BSD-3-Clause",
    "libopenblasp": "BSD-3-Clause",
    "libquadmath": "LGPL-2.1-or-later",
    "libsuitesparseconfig": "BSD-3-Clause",
    "libudev": "LGPL-2.1-or-later",
}
NOTICE = """This wheel carries the code below, which is other people's. Their licences are in this folder.

The shared libraries are in sluice.libs/. They are those of the system's packages, with only their names and search
paths changed, and you may put your own build of one in its place. `apt-get source PACKAGE=VERSION` gives its source.

"""


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def package_of(library: Path) -> str:
    """Debian lists a file under /usr/lib or under /lib, which are one folder."""
    return output_of("dpkg-query", "--search", f"*{str(library).removeprefix('/usr')}").partition(":")[0]


def shared_libraries(wheel: Path, build: Path, folder: Path) -> list[str]:
    (module,) = build.glob("python/sluice/_core*.so")
    originals = {
        path.name: path for path in map(Path.resolve, map(Path, re.findall(r"=> (/\S+)", output_of("ldd", module))))
    }
    lines = []
    for carried in sorted(wheel.glob("sluice.libs/*")):
        name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", carried.name, count=1)  # auditwheel adds a hash
        licence = LICENCES.get(re.split(r"[-.]", name)[0])
        if licence is None:
            sys.exit(f"wheel: the wheel would carry {name}: read its licence, and list it in {__file__}")
        package = package_of(originals[name])
        copyright_file = Path("/usr/share/doc", package, "copyright")
        shutil.copy(copyright_file, folder / f"{package}.txt")
        for common in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", copyright_file.read_text()):
            if Path(common).exists():
                shutil.copy(common, folder)
        source = output_of("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}", package)
        lines.append(f"{carried.name}: {licence}; see {package}.txt; source: {source}")
    return lines


def cuda_licence(library: Path) -> Path:
    """Where NVIDIA's installer puts it, or its wheels, or a system package."""
    places = ["EULA.txt", "dist-info/nvidia_cuda_runtime*/licenses/License.txt"]
    found = (file for top in library.parents for place in places for file in top.glob(place))
    return next(found, None) or Path("/usr/share/doc", package_of(library), "copyright")


def linked_into_the_module(build: Path, folder: Path) -> list[str]:
    files = metadata.files("nanobind") or []
    shutil.copy(next(file for file in files if file.name == "LICENSE").locate(), folder / "nanobind.txt")
    lines = ["nanobind, in sluice/_core: BSD-3-Clause; see nanobind.txt"]
    for library in re.findall(r"CUDA_cudart_static_LIBRARY:FILEPATH=(/.*)", (build / "CMakeCache.txt").read_text()):
        shutil.copy(cuda_licence(Path(library).resolve()), folder / "cuda.txt")
        lines.append("The CUDA runtime, in sluice/_core: NVIDIA's EULA, which allows passing it on; see cuda.txt")
    return lines


def main(wheel: Path, build: Path) -> None:
    (info,) = wheel.glob("*.dist-info")
    folder = info / "licenses"
    folder.mkdir(exist_ok=True)
    lines = shared_libraries(wheel, build, folder) + linked_into_the_module(build, folder)
    (folder / "NOTICE.txt").write_text(NOTICE + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
