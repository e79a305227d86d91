# shellcheck shell=bash disable=SC2034
# What the scripts share: the system packages, the Python environment and the build. All they say goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
# Other people's matrices and format samples. The checks that need them are skipped without.
export SLUICE_TEST_DATA=${SLUICE_TEST_DATA:-$root/../shared}

# Debian's and Ubuntu's names.
build_packages=(g++ cmake ninja-build pkg-config libopenblas-dev libmetis-dev libsuitesparse-dev libhwloc-dev libfmt-dev
  libarchive-dev zlib1g-dev libmatio-dev libcli11-dev nlohmann-json3-dev)
# A machine that has an MPI keeps it: Open MPI would take over its mpicc and mpirun.
command -v mpicc >/dev/null || build_packages+=(libopenmpi-dev openmpi-bin)
# Debian's PT-Scotch is built for Open MPI, and would bring that along.
if ! command -v mpicc >/dev/null || command -v mpicc.openmpi >/dev/null; then build_packages+=(libptscotch-dev); fi
test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev libeigen3-dev gfortran python3-venv python3-dev
  bzip2 xz-utils zstd)
sanitizer_packages=(clang libclang-rt-dev)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

# Runs a command as root, or fails.
as_root() {
  if [[ $EUID == 0 ]]; then "$@"; else command -v sudo >/dev/null && sudo "$@"; fi
}

# Installs those of the packages that are missing. Where it cannot, it names them and lets the build try its luck.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    [[ -d $root/build ]] || say "this needs your system's equivalents of these Debian packages: $*"
    return
  fi
  local missing=() package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  [[ ${#missing[@]} != 0 ]] || return 0
  say "installing ${missing[*]}"
  as_root apt-get -qq update >&2 || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >&2 </dev/null ||
    say "could not install them; as root, run: apt-get install ${missing[*]}"
}

# Keeps .venv in step with scripts/requirements.txt.
install_python_tools() {
  cmp -s "$root/scripts/requirements.txt" "$venv/requirements.txt" && return
  say "installing the Python tools into $venv"
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/scripts/requirements.txt" >&2
  cp "$root/scripts/requirements.txt" "$venv"
}

# configure PRESET [CMAKE FLAGS]: sets `build` to the preset's folder.
configure() {
  build=$root/build
  [[ $1 == default ]] || build+=-$1
  cmake -S "$root" --no-warn-unused-cli --preset "$@" >/dev/null
}

# The default build with all that can be tested: what scripts/test runs and scripts/lint reads.
configure_for_tests() {
  configure default -DSLUICE_BUILD_TESTS=ON -DSLUICE_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" \
    ${CI:+-DSLUICE_WERROR=ON}
}

# compile [TARGET...]
compile() {
  cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}" >&2
}
